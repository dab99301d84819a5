"""Short ways to script the kit's engine."""

VERIFYING = ["distill", "verify"]
NO_PLAN = {"print": "Sorry, I cannot help with that."}
RATE_LIMITED = {"exit": 1, "stderr": "429 Too Many Requests"}
LOGGED_OUT = {"exit": 1, "stderr": "Not logged in"}


def entry(text, block="b1", section="context", **more):
    return {"section": section, "text": text, "blocks": [block], **more}


def filing(text, **more):
    return {"entries": [entry(text, **more)]}


def verdicts(*, passed=(), refused=(), problem="the condition is gone"):
    return {
        "verdicts": [{"id": block, "ok": True} for block in passed]
        + [{"id": block, "ok": False, "problem": problem} for block in refused]
    }


def tasks_of(engine):
    return [request["task"] for request in engine.requests()]
