"""Waking an idle process costs more than most periodic work, so periodic tasks wake together."""


def until_tick(now: float, period: float) -> float:
    """Seconds until a multiple of `period`: from half a period to one and a half."""
    return round(now / period + 1) * period - now
