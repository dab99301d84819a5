"""The `prune` task: its request, its plan, the gates that plan must pass, and the splices it comes to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from harnessd.note.model import WARNING, Item, Note
from harnessd.note.splice import Splice
from harnessd.note.tasks import has_open_task, is_closed
from harnessd.note.titles import heading_key
from harnessd.plan.batch import new_heading
from harnessd.plan.edits import Placement, rearranged
from harnessd.plan.fidelity import INVENTED, KEPT_FROM_SHORT, is_refusal, listed
from harnessd.plan.gates import heading_fault, text_fault, why_fixed
from harnessd.plan.language import is_translation
from harnessd.plan.render import render_entry
from harnessd.plan.request import in_batches, masked_rules, numbered_items, room_in, shown_item
from harnessd.plan.schema import PROTOCOL, RequestItem
from harnessd.plan.values.compare import Values, missing
from harnessd.plan.verification import Check


class PruneRequest(Struct, frozen=True, omit_defaults=True):
    protocol: int
    task: str
    theme: str
    rules: str
    items: tuple[RequestItem, ...]
    problems: tuple[str, ...] = ()


class Merge(Struct, frozen=True):
    section: str = ""
    text: str = ""
    replaces: tuple[str, ...] = ()
    heading: str | None = None
    cites: tuple[str, ...] = ()


class Move(Struct, frozen=True):
    item: str
    heading: str


class Retirement(Struct, frozen=True):
    item: str
    # The item that it repeats, or that says it is done. A ticked task needs none.
    because: str | None = None


class PrunePlan(Struct, frozen=True):
    entries: tuple[Merge, ...] = ()
    moves: tuple[Move, ...] = ()
    retired: tuple[Retirement, ...] = ()

    def cuts(self) -> list["Cut"]:
        return [*self.entries, *self.moves, *self.retired]


Cut = Merge | Move | Retirement


def leaving(cut: Cut) -> tuple[str, ...]:
    return cut.replaces if isinstance(cut, Merge) else (cut.item,)


class Pruning:
    """One note, as a prune sees it."""

    def __init__(self, theme: str, note: Note) -> None:
        self._note = note
        self.items = {name: item for name, item in numbered_items(note).items() if not item.is_rule}
        self._shown = {name: shown_item(name, item, note.secrets) for name, item in self.items.items()}
        self._sameness = dict(_sameness(note))
        self._empty = PruneRequest(PROTOCOL, "prune", theme, masked_rules(note), ())

    def requests(self, max_chars: int) -> list[PruneRequest]:
        """The note in consecutive slices. An item too large for any request is left as it is."""
        room = room_in(self._empty, max_chars)
        return [replace(self._empty, items=batch) for batch in in_batches(self._shown.values(), room)]

    def plain_cuts(self) -> list[Cut]:
        """Ticked tasks and exact repeats, which need no judgement."""
        firsts: dict[object, str] = {}
        cuts: list[Cut] = []
        for name, item in self.items.items():
            first = firsts.setdefault(self._sameness[item], name)
            if _is_finished(item) or first != name:
                cuts.append(Retirement(name, None if _is_finished(item) else first))
        return self.sift(cuts)[0]

    def sift(self, cuts: Sequence[Cut]) -> tuple[list[Cut], list[str]]:
        """The cuts that pass the gates and change something, and why the others do not pass."""
        cuts = [cut for cut in dict.fromkeys(cuts) if not self._changes_nothing(cut)]
        fates = Counter(name for cut in cuts for name in leaving(cut))
        retired = {cut.item for cut in cuts if isinstance(cut, Retirement)}
        faults = [(cut, next(filter(None, self._faults(cut, fates, retired)), None)) for cut in cuts]
        refusals = [f"{', '.join(leaving(cut))[:80]}: {fault}" for cut, fault in faults if fault]
        return [cut for cut, fault in faults if not fault], refusals

    def check_of(self, name: str, cut: Cut) -> Check:
        def placed(item: str, heading: str | None = None) -> str:
            shown = self._shown[item]
            return f"[{shown.section}: {heading or shown.heading or 'no heading'}] {shown.text}"

        source = "\n".join(map(placed, leaving(cut)))
        if isinstance(cut, Move):
            return Check(name, source, (), (placed(cut.item, cut.heading),))
        if isinstance(cut, Merge):
            result = f"[{cut.section}: {self._heading_of(cut) or 'no heading'}] {cut.text}"
            return Check(name, source, (), (result,), tuple(map(placed, cut.cites)))
        item = self.items[cut.item]
        proof = cut.item if _is_finished(item) or cut.because is None else cut.because
        is_repeat = proof != cut.item and self._sameness[item] == self._sameness[self.items[proof]]
        return Check(name, source, (), (placed(proof),), finished=not is_repeat)

    def splices(self, cuts: Sequence[Cut]) -> list[Splice]:
        placements = []
        for cut in cuts:
            if isinstance(cut, Move):
                item = self.items[cut.item]
                placements.append(Placement(item.text, item.section, cut.heading, None))
            elif isinstance(cut, Merge):
                heading = self._heading_of(cut)
                places = (self.items[name] for name in cut.replaces)
                place = next((item for item in places if _is_under(item, cut.section, heading)), None)
                placements.append(Placement(render_entry(cut.section, cut.text), cut.section, heading, place))
        return rearranged(self._note, [self.items[name] for cut in cuts for name in leaving(cut)], placements)

    def _heading_of(self, merge: Merge) -> str | None:
        same_section = (self.items[name] for name in merge.replaces if self.items[name].section == merge.section)
        return merge.heading or next(same_section).heading

    def _changes_nothing(self, cut: Cut) -> bool:
        item = self.items.get(leaving(cut)[0]) if len(leaving(cut)) == 1 else None
        if item is None or isinstance(cut, Retirement):
            return False
        is_same_text = isinstance(cut, Move) or render_entry(cut.section, cut.text) == item.text
        return is_same_text and _is_under(item, item.section, cut.heading or item.heading)

    def _faults(self, cut: Cut, fates: Counter[str], retired: set[str]) -> Iterator[str | None]:
        names = leaving(cut)
        proofs = cut.cites if isinstance(cut, Merge) else (cut.because,) if isinstance(cut, Retirement) else ()
        if not names or any(name not in self.items for name in (*names, *filter(None, proofs))):
            yield "it names no item, or an unknown one"
        if any(fates[name] > 1 for name in names):
            yield "an item has more than one fate"
        for item in (self.items[name] for name in names):
            holds_secret = bool(self._note.secrets.within(item.start, item.end))
            if why := why_fixed(item, holds_secret=holds_secret, with_children=not isinstance(cut, Merge)):
                yield f"an item {why}"
        if isinstance(cut, Retirement):
            yield self._retirement_fault(cut, retired)
            return
        if fault := heading_fault(cut.heading):
            yield f"it {fault}"
        sources = [Values(self._shown[name].text) for name in (*names, *filter(None, proofs))]
        wording = [cut.text if isinstance(cut, Merge) else "", new_heading(cut.heading, self._note)]
        if invented := missing([value for text in wording for value in Values(text).of(INVENTED)], sources):
            yield f"it has {listed(invented)}, found in none of its items"
        if isinstance(cut, Merge):
            yield from self._merge_faults(cut, sources[: len(names)])

    def _retirement_fault(self, cut: Retirement, retired: set[str]) -> str | None:
        item = self.items[cut.item]
        if _is_finished(item):
            return None
        if cut.because is None or cut.because in retired:
            return "it is not ticked, and no item that stays repeats it or says it is done"
        is_plain_action = item.section == "actions" and WARNING not in item.text and not item.has_children
        is_repeat = self._sameness[item] == self._sameness[self.items[cut.because]]
        return None if is_plain_action or is_repeat else "only a finished action or an exact repeat may be retired"

    def _merge_faults(self, merge: Merge, sources: list[Values]) -> Iterator[str]:
        items, result = [self.items[name] for name in merge.replaces], Values(merge.text)
        if fault := text_fault(merge.section, merge.text):
            yield f"it {fault}"
        if is_refusal(merge.text, "\n".join(item.text for item in items)):
            yield "it is a refusal or an apology"
        if merge.section not in {item.section for item in items}:
            yield "it changes section, and so status"
        if any(WARNING in item.text for item in items) and WARNING not in merge.text:
            yield f"it drops a {WARNING}, which only the person settles"
        is_open = has_open_task(render_entry(merge.section, merge.text))
        if any(has_open_task(item.text) for item in items) and not is_open:
            yield "it drops an open task"
        if is_open and all(is_closed(item.text) for item in items):
            yield "it reopens a ticked task"
        if lost := missing([value for source in sources for value in source.of(KEPT_FROM_SHORT)], [result]):
            yield f"it loses {listed(lost)}"
        if is_translation("\n".join(source.prose for source in sources), result.prose):
            yield "it changes language"


def _is_finished(item: Item) -> bool:
    return item.section == "actions" and is_closed(item.text) and not has_open_task(item.text)


def _sameness(note: Note) -> Iterator[tuple[Item, object]]:
    """The same words under another heading, or in a list that another paragraph leads, may mean something else."""
    for (section, heading), items in groupby(note.items, lambda item: (item.section, heading_key(item.heading or ""))):
        lead = ""
        for item, following in pairwise([*items, None]):
            assert item is not None
            words = " ".join(item.text.split())
            leads = not item.is_list_entry and following is not None and following.is_list_entry
            yield item, item.start if leads else (section, heading, lead if item.is_list_entry else "", words)
            lead = lead if item.is_list_entry else words


def _is_under(item: Item, section: str, heading: str | None) -> bool:
    return item.section == section and heading_key(item.heading or "") == heading_key(heading or "")
