"""The `adopt` task: sorting loose texts into themes."""

from msgspec import Struct


class Text(Struct, frozen=True):
    id: str
    path: str
    start: str


class SortRequest(Struct, frozen=True, omit_defaults=True):
    protocol: int
    task: str
    # Those that exist, and those that earlier answers named.
    themes: tuple[str, ...]
    texts: tuple[Text, ...]
    problems: tuple[str, ...] = ()


class SortedTheme(Struct, frozen=True):
    name: str
    texts: tuple[str, ...] = ()
    status: str = "active"


class Sorting(Struct, frozen=True):
    themes: tuple[SortedTheme, ...] = ()
