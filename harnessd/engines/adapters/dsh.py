"""The `dsh` kind, experimental: DeepSeek Harness. It keeps every session, so its home is thrown away."""

import json

from harnessd.engines.adapters._agent import agent_call, failure
from harnessd.engines.adapters._report import Report, having, last, read_events, total
from harnessd.engines.adapters.child import decoded
from harnessd.engines.adapters.users_settings import users_folder
from harnessd.engines.contract import Reply, Setup, Spent
from harnessd.engines.failures import FailureKind
from harnessd.plan.question import Question

TESTED_VERSION = "0.2.1-rc.2"

_SWITCHED_OFF = (
    "agent-instructions",
    # It would answer a prompt that is too long from a summary of it.
    "compaction-basic",
    "command-compact",
    # harnessd backs off by itself.
    "llm-retry",
    "mcp-resources",
    "plan-mode",
    "plugin-package-inventory-deepseek",
    "session-log-deepseek",
    "session-telemetry-otel",
    "session-title-llm",
    "skill-filesystem",
    "tool-bash",
    "tool-fs",
    "tool-fs-search",
    "tool-goal",
    "tool-jobs",
    "tool-pwsh",
    "tool-skill",
    "tool-subagent",
    "tool-subagent-control",
    "tool-subagent-fork",
    "tool-subagent-list-agents",
    "tool-todo",
    "tool-web",
    "tool-workflow",
    "tool-working-directory",
)
_RECIPE = {"DSH_PERMISSION_MODE": "read-only", "DSH_TELEMETRY_DISABLED": "1"}
# Its headless profile does not read the keys saved from its web page.
_LOGIN_FILES = (".env",)
_ENDINGS: dict[str, FailureKind] = {
    "max-tokens": "cut-off",
    "AUTH": "logged-out",
    "MISSING_CREDENTIAL": "logged-out",
    "RATE_LIMIT": "rate-limited",
    "TRANSPORT": "offline",
}


def ask(setup: Setup, question: Question) -> Reply:
    settings = setup.settings
    model = {
        "provider": "deepseek-official",
        "model": settings.model or "deepseek-flash",
        "reasoningEffort": settings.effort or "off",
    }
    patch = [
        *({"id": plugin, "disabled": True} for plugin in _SWITCHED_OFF),
        {"id": "system-prompt", "config": {"personaPrefix": question.instructions}},
        {"id": "agent-default-model", "config": model},
    ]
    with agent_call(setup) as call:
        home = call.home_with_login(users_folder(setup, "DSH_HOME", "~/.dsh"), _LOGIN_FILES)
        recipe = _RECIPE | {"DSH_HOME": str(home)}
        call.require_version(TESTED_VERSION, recipe)
        patch_file = call.file("patch.json", json.dumps(patch, ensure_ascii=False))
        arguments = ["--profile", "headless", "--patch", patch_file, *settings.args, "--json", "-"]
        finished = call.run(arguments, recipe, question.message)
    events = read_events(decoded(setup, finished.stdout))
    spent = total(_spent(step["usage"]) for step in having(events, "phase", "step_end"))
    reason = last(having(events, "phase", "turn_end"))["reason"]
    if not finished.succeeded or reason["kind"].text != "completed":
        error = reason["error"]
        # Its codes say less than a status: AUTH stands for a refusal by moderation too.
        kind = None if error["status"] else _ENDINGS.get(error["code"].text or reason["kind"].text)
        raise failure(setup, question, finished, spent, error["message"].text, status=error["status"].count, kind=kind)
    return Reply(last(having(events, "type", "final"))["text"].text, spent)


def _spent(usage: Report) -> Spent:
    fresh = usage["inputTokens"].count + usage["cacheWriteTokens"].count
    return Spent(fresh, usage["cacheReadTokens"].count, usage["outputTokens"].count)
