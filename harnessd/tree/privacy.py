"""A theme's privacy tier."""

from harnessd.config.schema import Tier

_TIERS: tuple[Tier, ...] = ("cloud", "zdr", "local")


def is_at_least(tier: Tier, needed: Tier) -> bool:
    return _TIERS.index(tier) >= _TIERS.index(needed)


def tier_of(key: str | None, *, enclosing: Tier, seems_private: bool) -> Tier:
    """A key that is not understood is the strictest: a typo must not leak."""
    unkeyed: Tier = "local" if seems_private else "cloud"
    named = [tier for tier in _TIERS if tier == key]
    own: Tier = unkeyed if key is None else named[0] if named else "local"
    return own if is_at_least(own, enclosing) else enclosing
