"""asyncio helpers that several packages share."""
