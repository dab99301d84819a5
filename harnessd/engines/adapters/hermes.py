"""The `hermes` kind, experimental. It keeps every prompt, so each call gets a home that is thrown away."""

import json
import sys
import time
from pathlib import Path

import yaml

from harnessd.engines.adapters._agent import Call, agent_call, failure
from harnessd.engines.adapters._report import Report, read_report
from harnessd.engines.adapters.child import decoded
from harnessd.engines.adapters.users_settings import users_folder
from harnessd.engines.contract import EngineError, Reply, Setup, Spent
from harnessd.errors import cause_of
from harnessd.plan.question import Question

TESTED_VERSION = "0.19.0"

# An empty list would turn on every tool, each approved in advance. This toolset happens to hold none.
_EMPTY_TOOLSET = "context_engine"
_USERS_KEYS = ("model", "providers", "custom_providers", "provider_routing")
_ISOLATION = {
    "agent": {"api_max_retries": 1, "environment_probe": False},
    "compression": {"enabled": False},
    "memory": {"memory_enabled": False, "user_profile_enabled": False},
    "security": {"tirith_enabled": False, "allow_lazy_installs": False},
}
_LOGIN_FILES = (".env", "auth.json", "auth.lock", ".anthropic_oauth.json")
_USUAL_HOME = "~/AppData/Local/hermes" if sys.platform == "win32" else "~/.hermes"


def ask(setup: Setup, question: Question) -> Reply:
    with agent_call(setup) as call:
        if Path(call.program).suffix.lower() in (".bat", ".cmd"):
            raise EngineError(setup.name, "not-installed", "a batch file would run the prompt as commands")
        recipe = {"HERMES_HOME": str(_isolated_home(call)), "HERMES_SAFE_MODE": "1", "PYTHONUTF8": "1"}
        call.require_version(TESTED_VERSION, recipe)
        usage_file = Path(call.file("usage.json", ""))
        arguments = ["-z", question.prompt, "-t", _EMPTY_TOOLSET, "--usage-file", str(usage_file)]
        finished = call.run([*arguments, *setup.settings.args], recipe)
        usage = read_report(usage_file.read_bytes())
    output = decoded(setup, finished.stdout)
    spent = _spent(usage)
    # It exits 0 after a failure, with the error in place of the answer.
    if finished.succeeded and usage["completed"].value is True and not usage["failed"]:
        return Reply(output, spent)
    if usage["completed"].value is False and not usage["failed"]:
        raise EngineError(setup.name, "cut-off", spent=spent)
    raise failure(setup, question, finished, spent, output.strip() if usage["failed"] else "")


def _isolated_home(call: Call) -> Path:
    """It gets the user's provider and login, and none of their memory, hooks, plugins or servers."""
    theirs = users_folder(call.setup, "HERMES_HOME", _USUAL_HOME)
    config = _users_choices(call.setup, theirs / "config.yaml") | _ISOLATION
    if model := call.setup.settings.model:
        # Not -m, with which it guesses another provider from the name.
        chosen = config.get("model")
        config["model"] = (chosen if isinstance(chosen, dict) else {}) | {"default": model}
    call.file("home/config.yaml", yaml.safe_dump(config))
    # Otherwise --version goes online to look for a newer one.
    call.file("home/.update_check", json.dumps({"ts": time.time(), "ver": TESTED_VERSION}))
    return call.home_with_login(theirs, _LOGIN_FILES)


def _users_choices(setup: Setup, path: Path) -> dict[str, object]:
    try:
        config = yaml.safe_load(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, yaml.YAMLError) as error:
        raise EngineError(setup.name, "bad-settings", f"config.yaml: {cause_of(error)}") from None
    return {key: config[key] for key in _USERS_KEYS if key in config} if isinstance(config, dict) else {}


def _spent(usage: Report) -> Spent:
    fresh = usage["input_tokens"].count + usage["cache_write_tokens"].count
    usd = None if usage["cost_status"].text == "unknown" else usage["estimated_cost_usd"].number
    return Spent(fresh, usage["cache_read_tokens"].count, usage["output_tokens"].count, usd)
