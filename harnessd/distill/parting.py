"""What addresses settle before any engine is asked: which lines of a block go different ways, and where to.

The parser cannot do this, as it knows neither which names are themes nor which themes are private.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from unicodedata import category

from harnessd.engines.builtin.passages import is_label, is_marked, is_wrapped, points_back
from harnessd.note.addresses import address_among, is_lone_address
from harnessd.note.blocks import is_lead_in
from harnessd.note.chunks import Chunk, chunks_of
from harnessd.note.mentions import blocks_under_name, may_mention, opens_with_link
from harnessd.note.model import Block
from harnessd.note.splice import Splice
from harnessd.note.titles import name_key
from harnessd.reports.note_status import awaited_target
from harnessd.tree.theme import Theme
from harnessd.workspace import ThemeNote


def under_private_name(opened: ThemeNote) -> dict[Block, Block]:
    tree, theme, note = opened
    return blocks_under_name(note.blocks, tree.private_addresses - theme.addresses, tree.by_address)


def fate_by_address(opened: ThemeNote, block: Block, under: Mapping[Block, Block]) -> Theme | str | None:
    """The theme that it goes to with no engine, or why it stays. None if it is for an engine to say."""
    tree, theme, note = opened
    private = tree.private_addressees(block.text, theme)
    fitting = [] if block.in_paste else tree.addressees(block.text)
    target = fitting[0] if len(fitting) == 1 and fitting[0].key != theme.key else None
    # The name stays too, or nothing would tell that what is under it is private.
    if block in under and under[block] is not note.blocks[-1]:
        return "a private theme is named alone on a line. Write that as @name to send all that is under it"
    if private and block is note.blocks[-1] and _is_bare_name(block, under):
        return "nothing is written under this name of a private theme yet"
    if private and len(fitting) > 1 and name_key(private[0].name) in tree.shared_names:
        return "it names a private theme, and another theme has that name. Send it with `harnessd place`"
    if private and (target is None or any(each.key != target.key for each in private)):
        return f"it names a private theme. Start it with @{private[0].name} alone, or take that name out"
    # An engine knows the other themes by their names only.
    if target is None or not (private or theme.is_source or not address_among(block.text, [target.name])):
        return None
    if awaited_target(tree, theme, target.key):
        return target
    return tree.why_unaddressed(block.text) or f"{target.name} is less private. Move it there yourself"


def _is_bare_name(block: Block, under: Mapping[Block, Block]) -> bool:
    """An emoji is a whole jotting, as in `@mood 🙂`."""
    has_more = any(char == "\n" or category(char) == "So" for char in block.text)
    return not has_more and (block in under or is_lone_address(block.text))


def partings(opened: ThemeNote, blocks: Sequence[Block]) -> list[Splice]:
    """Lines typed one under another are one block. A blank line parts those that go different ways."""
    under = under_private_name(opened)
    # The name may have been left by an earlier pass, when nothing was under it yet.
    leads = {under[block] for block in blocks if block in under}
    splices: list[Splice] = []
    for block in dict.fromkeys((*blocks, *leads)):
        if block.in_paste or not (opened.theme.is_source or may_mention(block.text)):
            continue
        first, _, below = block.text.partition("\n")
        if block in leads and block is not opened.note.blocks[-1] and is_lone_address(f"{first.rstrip()}:"):
            # With a colon, the parser too sees that it is about what follows.
            end = block.start + len(first.rstrip())
            splices.append(Splice(end, end, ":"))
        elif below:
            splices += (Splice(at, at, opened.note.newline) for at in _cuts(opened, block))
    return splices


def _cuts(opened: ThemeNote, block: Block) -> Iterator[int]:
    tree, theme, _ = opened
    chunks = list(chunks_of(block.source))
    # A comment or a `^block-id` under a paragraph is about all of it.
    if chunks[0].kind not in ("text", "entry") or chunks[-1].kind in ("comment", "anchor"):
        return
    names_a_private_theme = bool(tree.private_addressees(block.text, theme))
    first, is_private, is_plain = chunks[0], False, True
    for above, chunk in pairwise(chunks):
        is_private = is_private or bool(tree.private_addressees(block.source[above.start : above.end], theme))
        is_plain = above.kind == "blank" or (is_plain and above.kind in ("text", "entry"))
        if chunk.kind != "text" or above.kind == "blank" or not is_plain or chunk.indent >= first.indent + 2:
            continue
        is_sent, leads = _is_addressed(opened, first), _leads(first.first)
        is_private_link = opens_with_link(chunk.first) and tree.private_addressees(chunk.first, theme)
        if _is_addressed(opened, chunk) or (is_private_link and not chunk.first.rstrip().endswith("]]")):
            # A name alone may be a tag on the line above.
            is_tag = is_lone_address(chunk.first) and (chunk is chunks[-1] or not (is_sent or is_marked(first.first)))
            is_own = not is_tag and (is_sent or not leads)
        elif is_private or leads:
            is_own = False
        elif is_marked(chunk.first):
            is_own = is_sent or theme.is_source or names_a_private_theme
        else:
            is_own = is_sent and theme.is_source and not _carries_on(above.first, chunk.first)
        if is_own:
            yield block.start + chunk.start
            first, is_private = chunk, False


def _is_addressed(opened: ThemeNote, chunk: Chunk) -> bool:
    return len(opened.tree.addressees(chunk.first)) == 1


def _leads(line: str) -> bool:
    return is_lone_address(line) or is_lead_in(line) or is_label(line)


def _carries_on(above: str, line: str) -> bool:
    """A single word is no jotting, but it may be one of a list."""
    return len(line.split()) == 1 or points_back(line) or is_wrapped(above.rstrip(), line)
