"""The `opencode` kind. It runs on a configuration of its own, which takes only the providers from the user's."""

import json
import re
from pathlib import Path

from harnessd.engines.adapters._agent import agent_call, failure, inherited, option, users_folder
from harnessd.engines.adapters._report import Report, having, last, read_events, read_report, total, with_thinking
from harnessd.engines.adapters.child import output_of
from harnessd.engines.contract import EngineError, Reply, Setup, Spent
from harnessd.engines.failures import FailureKind
from harnessd.errors import cause_of
from harnessd.plan.prompt import Question

_AGENT = "harnessd"
_SWITCHED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "DEFAULT_PLUGINS")
_RECIPE = {
    **{f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF},
    # On disk, its database would keep the prompt.
    "OPENCODE_DB": ":memory:",
    # It starts an npm install in any configuration folder it has not seen.
    "npm_config_offline": "true",
}
_STOPS: dict[str, FailureKind] = {"length": "cut-off", "content-filter": "refused"}
_USERS_FILES = ("config.json", "opencode.json", "opencode.jsonc")
_USERS_KEYS = ("model", "provider", "enabled_providers", "disabled_providers")
_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")


def ask(setup: Setup, question: Question) -> Reply:
    settings = setup.settings
    config = {
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
        # It would answer a prompt that is too long from a summary of it.
        "compaction": {"auto": False},
        "agent": {_AGENT: {"mode": "primary", "prompt": question.instructions, "permission": {"*": "deny"}}},
    }
    with agent_call(setup) as call:
        folders = {
            "config/opencode": users_folder(setup, "XDG_CONFIG_HOME", "~/.config") / "opencode",
            "home/.opencode": Path.home() / ".opencode",
        }
        for ours, theirs in folders.items():
            for name, choices in _users_choices(setup, theirs).items():
                call.file(f"{ours}/{name}", json.dumps(choices))
        recipe = {
            **_RECIPE,
            **inherited("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"),
            "XDG_CONFIG_HOME": str(call.subfolder("config")),
            # It also starts the servers named in ~/.opencode. Moving HOME itself would hide the user's logins.
            "OPENCODE_TEST_HOME": str(call.subfolder("home")),
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        }
        arguments = [
            # With a title given, no second request is made to write one.
            *("run", "--format", "json", "--pure", "--agent", _AGENT, "--title", _AGENT),
            *option("-m", settings.model),
            *("--variant", settings.effort or "low"),
            *settings.args,
        ]
        finished = call.run(arguments, recipe, question.message)
    events = read_events(output_of(setup, finished))
    steps = [event["part"] for event in having(events, "type", "step_finish")]
    spent = total(_spent(step) for step in steps)
    stop = last(steps)["reason"].text
    if not finished.succeeded or stop != "stop":
        error = last(having(events, "type", "error"))["error"]
        said = f"{error['name'].text} {error['data']['message'].text}".strip()
        status = error["data"]["statusCode"].count
        raise failure(setup, question, finished, spent, said, status=status, kind=_STOPS.get(stop))
    texts = [event["part"] for event in having(events, "type", "text")]
    return Reply("".join(part["text"].text for part in having(texts, "messageID", steps[-1]["messageID"].text)), spent)


def _users_choices(setup: Setup, folder: Path) -> dict[str, dict[str, object]]:
    """By file name, so that OpenCode merges them as usual. Without them it might pick a provider of its own."""
    choices = {}
    for name in _USERS_FILES:
        try:
            text = (folder / name).read_text("utf-8-sig")
        except FileNotFoundError:
            continue
        except (OSError, ValueError) as error:
            raise EngineError(setup.name, "crashed", f"its {name} cannot be read: {cause_of(error)}") from None
        config = read_report(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip() or "{}").value
        if not isinstance(config, dict):
            raise EngineError(setup.name, "crashed", f"its {name} is not a JSON object")
        choices[name] = {key: config[key] for key in _USERS_KEYS if key in config}
    return choices


def _spent(step: Report) -> Spent:
    tokens = step["tokens"]
    fresh = tokens["input"].count + tokens["cache"]["write"].count
    output = tokens["output"].count + tokens["reasoning"].count
    return with_thinking(Spent(fresh, tokens["cache"]["read"].count, output, step["cost"].number), tokens["total"])
