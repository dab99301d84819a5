"""The root of `demo --web`: made-up notes, and ten days of drafts that the offline engine really files."""

import os
import random
import re
from datetime import date, timedelta

from harnessd.config.load import Config
from harnessd.distill.run import distill_all
from harnessd.state.records import Usage
from harnessd.system.clock import Clock
from harnessd.workspace import RunOptions, Workspace

_DAY_SECONDS = 86400
# By folder: the front matter, Actions, Context and Ideas. `{+2}` is the day after tomorrow.
_NOTES = {
    "2-projects/renovation": (
        "status: active",
        "- [x] Measure the kitchen\n"
        "- [ ] Send the permit application 📅 {-2}\n"
        "- [ ] Confirm the electrician’s visit 📅 {+1}\n"
        "- [ ] ⚠ Oak or ash for the worktop? The quotes differ by €280\n",
        "- Two-bedroom flat, **kitchen first**. The terrace is in [[garden]].\n"
        "- The joiner’s terms: [quote](files/quote.txt)\n\n"
        "### Quotes\n\n| Who | For | Price |\n|---|---|--:|\n| Joiner | Oak worktop | €1,200 |\n"
        "| Joiner | Ash worktop | €920 |\n| Electrician | Six sockets | €540 |\n",
        "- A bench under the window, with storage\n",
    ),
    "2-projects/lisbon-trip": (
        "status: active\nharnessd: manual",
        "- [ ] Renew the passport 📅 {+5}\n- [ ] Book the train to Sintra 📅 {+19}\n",
        "- Five nights in April, near the river.\n",
        "",
    ),
    "2-projects/photo-book": ("status: active", "- [ ] Choose forty pictures\n", "- For the grandparents.\n", ""),
    "3-areas/garden": (
        "status: area",
        "- [ ] Order the seed potatoes 📅 {+3}\n",
        "- Four beds, facing south.\n",
        "- A fig against the wall\n",
    ),
    "3-areas/money": ("status: area", "- [ ] Compare home insurance 📅 {+0}\n", "- The policy renews in March.\n", ""),
    "3-areas/health": ("status: area\nprivacy: local", "- [ ] Book the dentist\n", "- Running twice a week.\n", ""),
}
# Days ago, the theme, and its drafts.
_FILED = (
    (9.1, "garden", "todo: sharpen the shears\n\nnote: the north bed stays wet until May"),
    (6.2, "money", "todo: cancel the old phone contract"),
    (4.1, "health", "note: the knee is fine on flat ground"),
    (2.2, "renovation", "decided: lime paint for the hall\n\ntodo: ask the neighbours about the skip"),
    (1.1, "renovation", "@garden idea: a water butt under the gutter\n\n@gardn the hose leaks at the tap"),
    (0.9, "money", "@taxes keep the receipts for the insulation"),
    (0.03, "renovation", "idea: reuse the old floorboards as shelves\n\ntodo: pick up the tile samples tomorrow"),
)
_UNFILED = {
    "lisbon-trip": "todo: ask the hotel about a late arrival\n\nidea: a day at the tile museum\n\n"
    "note: the 28 tram is quiet before nine",
    "garden": "todo: net the cherry tree",
}


class _Earlier(Clock):
    def __init__(self, days: float) -> None:
        self._seconds = days * _DAY_SECONDS

    def wall(self) -> float:
        return super().wall() - self._seconds


def fill_with_notes(config: Config) -> None:
    today, files = date.today(), {}
    for folder, (header, actions, context, ideas) in _NOTES.items():
        name = folder.rpartition("/")[2]
        dated = re.sub(r"\{([+-]\d+)\}", lambda days: str(today + timedelta(int(days[1]))), actions)
        sections = f"## Actions\n{dated}\n## Context\n{context}\n## Ideas\n{ideas}\n## Incoming\n"
        files[name] = config.root / folder / f"{name}.md"
        files[name].parent.mkdir(parents=True)
        files[name].write_bytes(f"---\n{header}\n---\n# {name}\n\n{sections}".encode())
    (documents := files["renovation"].with_name("files")).mkdir()
    (documents / "quote.txt").write_bytes(b"Worktop, cut and fitted.\nA third on order, the rest on the day.\n")

    def jot(name: str, drafts: str) -> None:
        with files[name].open("ab") as stream:
            stream.write(f"\n{drafts}\n".encode())

    for days, name, drafts in _FILED:
        jot(name, drafts)
        workspace = Workspace(config, _Earlier(days))
        tree = workspace.surveyor.survey()
        list(distill_all(workspace, tree, [tree.one(name)], RunOptions()))
    for name, drafts in _UNFILED.items():
        jot(name, drafts)
    os.utime(files["photo-book"], (long_ago := _Earlier(47).wall(), long_ago))
    # The offline engine is free, and would leave the chart empty.
    chance = random.Random(1)
    for days in range(30):
        calls = chance.randint(8, 90)
        usage = Usage(calls, calls * 2100, 0, calls * 240, round(calls * chance.uniform(0.008, 0.014), 2))
        workspace.state.usage.put(str(today - timedelta(days)), {"a made-up engine": usage})
