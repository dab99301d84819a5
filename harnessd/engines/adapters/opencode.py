"""The `opencode` kind. It runs on a configuration of its own, which takes only the providers from the user's."""

import json
import re
from collections.abc import Collection

from harnessd.engines.adapters._agent import agent_call, failure, inherited, option
from harnessd.engines.adapters._report import Report, having, last, read_events, total, with_thinking
from harnessd.engines.adapters.child import decoded
from harnessd.engines.adapters.users_settings import is_logged_in_to_zen, opencode_settings
from harnessd.engines.contract import Reply, Setup, Spent
from harnessd.engines.failures import FailureKind
from harnessd.plan.question import Question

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
_LOGGED_ERROR = re.compile(rb'message=failed \S+ error="([^"\n]+)')
_USERS_KEYS = ("model", "provider", "enabled_providers", "disabled_providers")
# Its own hosted service, whose free models need no login and may be trained on what they get.
_ZEN = "opencode"


def ask(setup: Setup, question: Question) -> Reply:
    settings = setup.settings
    theirs = opencode_settings(setup)
    config = {
        **_providers(setup, theirs.values()),
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
        # It would answer a prompt that is too long from a summary of it.
        "compaction": {"auto": False},
        "agent": {_AGENT: {"mode": "primary", "prompt": question.instructions, "permission": {"*": "deny"}}},
    }
    with agent_call(setup) as call:
        # File by file, so that OpenCode merges them as usual.
        for name, file in theirs.items():
            call.file(name, json.dumps({key: file[key].value for key in _USERS_KEYS if file[key].value is not None}))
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
            *("--print-logs", "--log-level", "ERROR"),
            *option("-m", settings.model),
            *("--variant", settings.effort or "low"),
            *settings.args,
        ]
        finished = call.run(arguments, recipe, question.message)
    events = read_events(decoded(setup, finished.stdout))
    steps = [event["part"] for event in having(events, "type", "step_finish")]
    spent = total(_spent(step) for step in steps)
    stop = last(steps)["reason"].text
    if not finished.succeeded or stop != "stop":
        error = last(having(events, "type", "error"))["error"]
        said = f"{error['name'].text} {error['data']['message'].text}".strip()
        # Only its log says that a model is unknown, or that it has no provider.
        if error["name"].text == "UnknownError" and (logged := _LOGGED_ERROR.search(finished.stderr)):
            said = logged[1].decode("utf-8", "replace")
        status = error["data"]["statusCode"].count
        raise failure(setup, question, finished, spent, said, status=status, kind=_STOPS.get(stop))
    texts = [event["part"] for event in having(events, "type", "text")]
    return Reply("".join(part["text"].text for part in having(texts, "messageID", steps[-1]["messageID"].text)), spent)


def _providers(setup: Setup, theirs: Collection[Report]) -> dict[str, list[str]]:
    """A private engine has one provider. Any other has Zen only if the person chose it."""
    settings = setup.settings
    if settings.privacy != "cloud":
        return {"enabled_providers": [(settings.model or "").partition("/")[0]]}
    models = [settings.model or "", *settings.args, *(file["model"].text for file in theirs)]
    is_listed = any(
        file["provider"][_ZEN].value is not None or _ZEN in _names(file["enabled_providers"]) for file in theirs
    )
    has_key = "OPENCODE_API_KEY" in (*settings.pass_env, *settings.env)
    if is_listed or has_key or any(f"={_ZEN}/" in f"={model}" for model in models) or is_logged_in_to_zen(setup):
        return {}
    return {"disabled_providers": [_ZEN, *(name for file in theirs for name in _names(file["disabled_providers"]))]}


def _names(providers: Report) -> list[str]:
    return [provider.text for provider in providers.members]


def _spent(step: Report) -> Spent:
    tokens = step["tokens"]
    fresh = tokens["input"].count + tokens["cache"]["write"].count
    output = tokens["output"].count + tokens["reasoning"].count
    return with_thinking(Spent(fresh, tokens["cache"]["read"].count, output, step["cost"].number), tokens["total"])
