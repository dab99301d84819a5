"""What history is to know of a pass."""

from collections.abc import Mapping

from msgspec.structs import replace

from harnessd.commit.links import Product, links_of
from harnessd.commit.revision import Revision
from harnessd.note.model import Block, Passage
from harnessd.note.tasks import ticked
from harnessd.plan.edits import rendered_entry
from harnessd.trash.link import Link, reference_to
from harnessd.tree.theme import Theme
from harnessd.workspace import Proposal


def pass_links(
    revision: Revision, proposal: Proposal | None, sent: Mapping[Block, Theme], base: Link
) -> dict[Passage, Link]:
    """`base` names the commit when there is no plan."""
    base = Link(proposal.commit_id, engine=proposal.engine) if proposal else base
    filed = {proposal.batch.blocks[block] for block in proposal.plan.filed()} if proposal else set()
    known = {}
    for passage, kind in revision.removed.items():
        fate = "covered" if kind == "filed" and passage not in filed else kind
        known[passage] = replace(base, fate=fate if isinstance(passage, Block) else "")
    for block, target in sent.items():
        known[block] = replace(base, fate="transferred", to=target.key, became=(reference_to(block),))
    if proposal is None:
        return links_of(revision, [], known)
    batch, plan, products = proposal.batch, proposal.plan, []
    amended: dict[str, list[Passage]] = {item: [batch.items[item]] for item in plan.amended()}
    texts = {item: [batch.items[item].text, ticked(batch.items[item].text)] for item in amended}
    for done in plan.done:
        amended[done.item].append(batch.blocks[done.block])
    for entry in plan.entries:
        sources = [*(batch.blocks[block] for block in entry.blocks), *(batch.items[item] for item in entry.replaces)]
        if entry.append_to:
            amended[entry.append_to] += sources
            texts[entry.append_to].append(rendered_entry(entry, batch))
        else:
            products.append(Product(rendered_entry(entry, batch), sources))
    products += (Product("\n".join(texts[item]), sources) for item, sources in amended.items())
    for cover in (cover for cover in plan.covered if batch.blocks[cover.block] not in filed):
        # Not even the hash of a secret goes to the trash.
        items = () if cover.item in batch.secret_items else (reference_to(batch.items[cover.item]),)
        known[batch.blocks[cover.block]] = replace(base, fate="covered", became=items)
    return links_of(revision, products, known)
