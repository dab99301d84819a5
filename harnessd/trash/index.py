"""The records of every trash, newest first, each with a stable id. A file is parsed only when it is needed."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from msgspec import Struct

from harnessd.errors import cause_of
from harnessd.languages import fold
from harnessd.note.model import MalformedError, digest_of, plain_lines
from harnessd.trash.format import Link, Record, Reference, check_format, read_records
from harnessd.trash.store import age_of, owners_of, read_trash, records_files
from harnessd.tree.cache import signature_of
from harnessd.tree.hold import HeldError
from harnessd.tree.layout import TRASH_FILE
from harnessd.tree.theme import Theme, Tree

ID_LENGTH = 12
_NO_LINK = Link()


class Label(Struct, frozen=True, cache_hash=True, gc=False):
    """Whose a record says that it is."""

    # The folder of its file.
    trash: str
    name: str
    key: str
    folder: str
    source: str


class Row(Struct, frozen=True, eq=False, gc=False):
    id: str
    # Its stamp and its commit; then the age of its file, and its place there.
    order: tuple[str, str, str, int]
    kind: str
    text: str
    link: Link
    label: Label

    @property
    def at(self) -> str:
        return self.order[0]


def searchable(text: str) -> str:
    return " ".join(fold(text).split())


class Records:
    """One file."""

    def __init__(self, file: Path, age: str, data: bytes) -> None:
        self.by_id: dict[str, Row] = {}
        self.by_text: defaultdict[str, list[Row]] = defaultdict(list)
        # By the hash of the words of the passage that they were.
        self.by_former_words: defaultdict[str, list[Row]] = defaultdict(list)
        # By their commit, and each passage that they became.
        self.by_product: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        self.undone: set[str] = set()
        labels: dict[tuple[str, ...], Label] = {}
        twins: Counter[str] = Counter()
        trash = str(file.parent)
        for position, (name, record) in enumerate(read_records(data)):
            link, text = record.link or _NO_LINK, plain_lines(record.data.decode("utf-8", "replace"))
            self.undone.update(link.undoes)
            if record.kind not in ("captured", "undone"):
                whose = (name, record.key, record.folder, link.source)
                label = labels.get(whose) or labels.setdefault(whose, Label(trash, *whose))
                identity = f"{record.stamp}\n{record.kind}\n{record.key or name}\n{link.commit}\n{text}"
                twins[identity] += 1
                row_id = digest_of(f"{twins[identity]}\n{identity}".encode())[:ID_LENGTH]
                self._add(Row(row_id, (record.stamp, link.commit, age, position), record.kind, text, link, label))
        self.labels = list(labels.values())
        self.rows = _newest_first(self.by_id.values())

    def _add(self, row: Row) -> None:
        self.by_id[row.id] = row
        self.by_text[row.text.rstrip()].append(row)
        if row.link.was:
            self.by_former_words[Reference.read(row.link.was).words].append(row)
        if _may_share(row):
            for reference in row.link.became:
                self.by_product[row.link.commit, reference].append(row)

    @cached_property
    def searchable(self) -> list[str]:
        """For each of `rows`, its text and that of all that went into the same entries and is no draft."""
        return ["\n".join(map(searchable, [row.text, *self._replaced_by(row)])) for row in self.rows]

    @cached_property
    def became_words(self) -> list[tuple[str, ...]]:
        return [tuple(Reference.read(reference).words for reference in row.link.became) for row in self.rows]

    def _replaced_by(self, row: Row) -> set[str]:
        others = (self.by_product.get((row.link.commit, reference), ()) for reference in row.link.became)
        return {other.text for rows in others for other in rows if not other.link.fate}


# By the file's path, with its size, times and inode.
RecordsCache = dict[Path, tuple[tuple[int, ...], Records]]


class Index:
    """The trash at one moment. `cache` spares the next one reading the files that have not changed."""

    def __init__(self, tree: Tree, folders: Iterable[Path], cache: RecordsCache) -> None:
        self._tree = tree
        self._cache = cache
        # Newest first.
        self._files = {file: age_of(file) for file in records_files(folders)}
        self._read: dict[Path, Records] = {}
        self._by_age: dict[str, list[Records]] = {}
        self._ages = sorted(set(self._files.values()), reverse=True)
        self._owners: dict[Label, Theme | None] = {}
        # A sentence for each file that had to be left out.
        self.unread: list[str] = []
        for file in cache.copy().keys() - self._files.keys():
            cache.pop(file, None)

    def newest_first(self, chosen: Callable[[Records], Iterable[Row]], since: str = "") -> Iterator[Row]:
        """`chosen` picks among the rows of a file, and keeps their order."""

        def rows(file: Path, age: str) -> Iterator[tuple[tuple[str, str, str, int], Row | None]]:
            # It stands for the file until the newer ones are used up.
            yield (age, "", "", 0), None
            yield from ((row.order, row) for row in chosen(self._records(file)))

        files = (rows(file, age) for file, age in self._files.items() if age >= since)
        for order, row in heapq.merge(*files, key=lambda pair: pair[0], reverse=True):
            if order[0] < since:
                return
            if row:
                yield row

    def get(self, row_id: str) -> Row | None:
        return next(filter(None, (self._records(file).by_id.get(row_id) for file in self._files)), None)

    def theme_of(self, label: Label) -> Theme | None:
        """The one that the text left. None when it is gone, or cannot be told from a namesake."""
        if label not in self._owners:
            record = Record("", "", b"", label.key, label.folder)
            source = self._tree.by_key.get(label.source)
            owners = [source] if source else owners_of(self._tree, Path(label.trash, TRASH_FILE), label.name, record)
            self._owners[label] = owners[0] if len(owners) == 1 else None
        return self._owners[label]

    def labels_from(self, keys: set[str], records: Records) -> set[Label]:
        """Those of a file that stand for these themes."""
        known = self._tree.by_key
        maybe = (each for each in records.labels if each.key in keys or each.source or each.key not in known)
        return {label for label in maybe if (theme := self.theme_of(label)) and theme.key in keys} if keys else set()

    def is_undone(self, row: Row) -> bool:
        return any(row.id in records.undone for records in self._from(row))

    def together_with(self, row: Row) -> list[Row]:
        """It, and all that went into the same entries, oldest first."""
        group, seen = [row], set[str]()
        for member in group if _may_share(row) else ():
            for reference in set(member.link.became) - seen:
                seen.add(reference)
                found = (records.by_product.get((row.link.commit, reference), ()) for records in self._from(row))
                group += dict.fromkeys(other for rows in found for other in rows if other not in group)
        return sorted(group, key=attrgetter("order"))

    def successor(self, row: Row, theme: Theme, reference: str) -> Row | None:
        """The next record of a passage that a row became, and which has since left that theme in its turn."""
        wanted = Reference.read(reference)
        found = (other for records in self._from(row) for other in records.by_former_words.get(wanted.words, ()))
        alike = (other for other in found if bool(Reference.read(other.link.was).section) == bool(wanted.section))
        return self._first_after(row, theme, (other for other in alike if other.link.commit != row.link.commit))

    def next_with_words(self, row: Row, theme: Theme) -> Row | None:
        """The next time that the same text left that theme."""
        found = (other for records in self._from(row) for other in records.by_text.get(row.text.rstrip(), ()))
        others = (other for other in found if not row.link.commit or other.link.commit != row.link.commit)
        return self._first_after(row, theme, others)

    def latest_with_words(self, theme: Theme, texts: Iterable[str]) -> list[Row]:
        """For each text, its records from the last commit that took it out of a theme."""
        wanted, found = {plain_lines(text).rstrip() for text in texts}, list[Row]()

        def chosen(records: Records) -> list[Row]:
            return _newest_first(row for text in wanted for row in records.by_text.get(text, ()))

        rows = self.newest_first(chosen)
        while wanted and (last := next(rows, None)):
            if last.text.rstrip() in wanted and self._is_from(last, theme):
                wanted.remove(last.text.rstrip())
                twins = (row for records in self._from(last) for row in records.by_text.get(last.text.rstrip(), ()))
                found += (row for row in twins if (row.order[:2], row.label) == (last.order[:2], last.label))
        return found

    def _first_after(self, row: Row, theme: Theme, others: Iterable[Row]) -> Row | None:
        def is_later(other: Row) -> bool:
            # Within one second, records with no link are in order only under one name.
            return other.order > row.order if row.link.commit or other.label == row.label else other.at >= row.at

        later = (other for other in others if is_later(other) and self._is_from(other, theme))
        return min((other for other in later if not self.is_undone(other)), key=attrgetter("order"), default=None)

    def _is_from(self, row: Row, theme: Theme) -> bool:
        return (own := self.theme_of(row.label)) is not None and own.key == theme.key

    def _from(self, row: Row) -> Iterator[Records]:
        """The files that may hold a record as new as that one."""
        for age in self._ages:
            if age < row.order[2] and age < row.at:
                return
            if age not in self._by_age:
                self._by_age[age] = [self._records(file) for file, its in self._files.items() if its == age]
            yield from self._by_age[age]

    def _records(self, file: Path) -> Records:
        if file not in self._read:
            try:
                self._read[file] = self._parsed(file)
            except (HeldError, MalformedError, OSError) as error:
                cause = str(error) if isinstance(error, MalformedError) else cause_of(error)
                self.unread.append(f"{file.relative_to(self._tree.root).as_posix()} is left out. {cause}")
                self._read[file] = Records(file, "", b"")
        return self._read[file]

    def _parsed(self, file: Path) -> Records:
        signature: tuple[int, ...] = ()
        with suppress(FileNotFoundError):
            signature = signature_of(file.lstat())
        known = self._cache.get(file)
        if known is None or known[0] != signature:
            check_format(data := read_trash(file) or b"")
            self._cache[file] = known = (signature, Records(file, self._files[file], data))
        return known[1]


def _newest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=attrgetter("order"), reverse=True)


def _may_share(row: Row) -> bool:
    """Whether others may have gone into what it became. The blocks of a paste that is sent whole name both its ends."""
    return len(row.link.became) > 1 if row.link.fate == "transferred" else row.link.fate != "covered"
