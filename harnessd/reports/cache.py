"""What a long-lived process has already worked out from a note. It is only ever in memory."""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

from harnessd.tree.theme import Theme
from harnessd.workspace import Workspace

T = TypeVar("T")


def by_digest(workspace: Workspace, topic: str, theme: Theme, make: Callable[[], T], *also: Hashable) -> T:
    """`make` runs again once the note, or anything in `also`, has changed."""
    cache, version = workspace.caches[topic], (theme.facts.digest, *also)
    known = cache.get(theme.key)
    if known is None or known[0] != version:
        cache[theme.key] = known = (version, make())
    return cast(T, known[1])
