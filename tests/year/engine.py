"""A careless engine. As a verifier it may fail to answer, but it passes nothing that is wrong."""

import json
import re

from harnessd.engines.contract import EngineError
from tests.year.lines import cores, fate_of

LAPSES = ("drops a block", "rewords a number", "calls a draft noise", "returns rubbish", "times out")
_RUBBISH = ("Sorry, I cannot help with that.", '{"entries": [{"section": "cont', '{"entries": 7}', "")


def lapse_for(request, chance):
    """None for most calls."""
    lapses = LAPSES if request["task"] == "distill" else LAPSES[-2:]
    return chance.choice(lapses) if chance.random() < 0.05 * len(lapses) else None


def answer(name, request, lapse, chance):
    if lapse == "times out":
        raise EngineError(name, "timeout", "300 s")
    if lapse == "returns rubbish":
        return chance.choice(_RUBBISH)
    if request["task"] == "verify":
        return json.dumps({"verdicts": [_verdict(check) for check in request["checks"]]})
    return json.dumps(_plan(request, lapse, chance.choice(request["blocks"])))


def _plan(request, lapse, victim):
    plan = {"entries": [], "transfers": [], "stays": [], "noise": []}
    themes = {theme["name"] for theme in request["themes"]}
    for block in request["blocks"]:
        text, fate, its_lapse = block["text"], fate_of(block["text"]), lapse if block is victim else None
        address, text = re.fullmatch(r"(?:- (?:\[.\] )?)?(?:@(\w+) )?(.*)", text, re.DOTALL).groups()
        if its_lapse == "drops a block":
            continue
        if its_lapse == "rewords a number":
            text = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), text)
        if address in themes:
            plan["transfers"].append({"block": block["id"], "theme": address})
        elif fate == "noise" or its_lapse == "calls a draft noise":
            plan["noise"].append(block["id"])
        elif fate == "stays":
            plan["stays"].append({"block": block["id"], "reason": f"it is not clear what '{text}' is for"})
        else:
            plan["entries"].append({"section": fate, "text": text, "blocks": [block["id"]]})
    return plan


def _verdict(check):
    source = check["source"]
    if fate_of(source) == "noise" or cores(source) == cores(" ".join(check["result"])):
        return {"id": check["id"], "ok": True}
    return {"id": check["id"], "ok": False, "problem": f"the draft says '{source}'"}
