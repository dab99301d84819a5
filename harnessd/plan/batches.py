"""Cutting a list into requests that fit."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from harnessd.plan.request import size_of

T = TypeVar("T")


def in_batches(things: Iterable[T], room: int) -> Iterator[tuple[T, ...]]:
    """In order. What is too large for any batch is left out."""
    batch: list[T] = []
    used = 0
    for thing in things:
        if (size := size_of(thing)) > room:
            continue
        if used + size > room:
            yield tuple(batch)
            batch, used = [], 0
        batch.append(thing)
        used += size
    if batch:
        yield tuple(batch)
