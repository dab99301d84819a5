"""The privacy tiers, and their order."""

from collections.abc import Iterable

from harnessd.config.schema import Tier

TIERS: tuple[Tier, ...] = ("cloud", "zdr", "local")


def is_at_least(tier: Tier, needed: Tier) -> bool:
    return TIERS.index(tier) >= TIERS.index(needed)


def strictest(tiers: Iterable[Tier]) -> Tier:
    return TIERS[max(map(TIERS.index, tiers), default=0)]
