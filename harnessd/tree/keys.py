"""A theme's key, which survives a move or a rename and tells namesakes apart."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct, field
from msgspec.structs import replace

from harnessd.errors import StateError
from harnessd.note.model import digest_of
from harnessd.note.titles import name_key
from harnessd.state.records import State
from harnessd.state.store import Topic
from harnessd.system.birth import birth_time
from harnessd.tree.theme import Theme


class _Seen(Struct, frozen=True, array_like=True):
    """Where a theme's note last was, and the inode and birth time of its place. A new folder may reuse an inode."""

    path: str
    inode: int
    born: int

    @property
    def name(self) -> str:
        return name_key(self.path.rpartition("/")[2][:-3])


class _Register(Struct, frozen=True):
    seen: dict[str, _Seen] = field(default_factory=dict)
    # By key: the names that it had before, and for one that is gone the digest that its note last had.
    former_names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    gone: dict[str, str] = field(default_factory=dict)


class Keys:
    def __init__(self, state: State) -> None:
        self._state = state
        self._topic = Topic(state.store, "keys", _Register)
        self._adopt(self._topic.get("themes") or _Register())

    @property
    def gone(self) -> frozenset[str]:
        return frozenset(self._register.gone)

    def known(self, theme: Theme) -> str | None:
        return self._by_place.get((_plain(theme.path), theme.identity[1]))

    def assign(self, themes: Sequence[Theme], last_digests: Mapping[str, str]) -> list[Theme]:
        """Takes all the themes of the root, and the digests that the notes no longer found had, by path."""
        before = self._register
        if not all(map(self.known, themes)) or len(themes) != len(before.seen) - len(before.gone):
            now = {self._as_seen(theme): theme.facts.digest for theme in themes}
            try:
                self._adopt(self._topic.update("themes", lambda found: _followed(found or before, now, last_digests)))
            except StateError:
                self._adopt(_followed(before, now, last_digests))
            with suppress(StateError):
                self._state.rekey(self._former_keys(themes, before.seen))
        return [self.keyed(theme, self.known(theme) or "") for theme in themes]

    def keyed(self, theme: Theme, key: str) -> Theme:
        return replace(theme, key=key, former_names=self._register.former_names.get(key, ()))

    def at_its_path(self, theme: Theme) -> str | None:
        """An editor that saves by renaming gives a tracked note a new inode each time."""
        return None if theme.has_folder else self._by_path.get(_plain(theme.path))

    def _as_seen(self, theme: Theme) -> _Seen:
        key = self.known(theme)
        return (
            self._register.seen[key]
            if key
            else _Seen(_plain(theme.path), theme.identity[1], birth_time(f"{theme.root}/{theme.place}"))
        )

    def _adopt(self, register: _Register) -> None:
        self._register = register
        present = {key: each for key, each in register.seen.items() if key not in register.gone}
        self._by_place = {(each.path, each.inode): key for key, each in present.items()}
        self._by_path = {each.path: key for key, each in present.items()}

    def _former_keys(self, themes: Sequence[Theme], before: Iterable[str]) -> dict[str, str]:
        """Format 1 of the state knew a theme by its name, or by its path if it had a namesake."""
        names, old = Counter(name_key(theme.name) for theme in themes), set(before)
        return {
            theme.path if names[name_key(theme.name)] > 1 else name_key(theme.name): key
            for theme in themes
            if (key := self.known(theme)) and key not in old
        }


def _followed(before: _Register, now: dict[_Seen, str], last_digests: Mapping[str, str]) -> _Register:
    """Pairs the themes seen before with those seen now, by the surest sign first. `now` has their notes' digests."""
    digests = {seen: before.gone.get(key) or last_digests.get(seen.path, "") for key, seen in before.seen.items()} | now
    long_gone = {before.seen[key] for key in before.gone} - now.keys()
    signs: list[Callable[[_Seen], Hashable]] = [
        lambda seen: seen,
        lambda seen: seen.born and (seen.inode, seen.born),
        lambda seen: not seen.born and (seen.inode, seen.name),
        # A sync client moves a folder, or puts it back, by making a new one.
        lambda seen: seen.path,
        lambda seen: seen not in long_gone and seen.name,
        lambda seen: digests[seen],
    ]
    gone, new, paired = dict(before.seen), set(now), {}
    for sign in signs:
        if not (gone and new):
            break
        keys, places = _unique((sign(seen), key) for key, seen in gone.items()), {sign(seen): seen for seen in new}
        for value in keys.keys() & _unique((sign(seen), "") for seen in new).keys():
            paired[keys[value]] = places[value]
            del gone[keys[value]]
            new.remove(places[value])
    # Made from the folder itself, so that it comes out the same if the state is deleted or the root is moved.
    fresh = {digest_of(f"{seen.inode} {seen.born or seen.path}".encode())[:12]: seen for seen in new}
    if len(fresh) < len(new) or fresh.keys() & before.seen.keys():
        fresh = {digest_of(repr(seen).encode())[:12]: seen for seen in new}
    renamed = {key: before.seen[key].name for key, seen in paired.items() if seen.name != before.seen[key].name}
    former = before.former_names | {key: (*before.former_names.get(key, ()), name) for key, name in renamed.items()}
    return _Register(
        gone | paired | fresh, former, {key: digests[seen] for key, seen in gone.items() if key not in fresh}
    )


def _unique(pairs: Iterable[tuple[Hashable, str]]) -> dict[Hashable, str]:
    found = list(pairs)
    counts = Counter(value for value, _ in found)
    return {value: key for value, key in found if value and counts[value] == 1}


def _plain(path: str) -> str:
    """JSON cannot hold a file name that is not UTF-8."""
    return path.encode("utf-8", "backslashreplace").decode()
