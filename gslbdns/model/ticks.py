"""Aligns periodic tasks to wake together, as waking an idle process costs more than their work."""


def until_tick(now: float, period: float) -> float:
    """Seconds until a multiple of `period`: from half a period to one and a half."""
    return round(now / period + 1) * period - now
