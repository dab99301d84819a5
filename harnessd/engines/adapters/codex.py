"""The `codex` kind. Some of its tools come with the model's name, so it is given a catalog without them."""

import json

from harnessd.engines.adapters._agent import Call, agent_call, failure, inherited, option
from harnessd.engines.adapters._report import having, last, read_events, read_report
from harnessd.engines.adapters.child import decoded, last_words
from harnessd.engines.adapters.users_settings import codex_settings
from harnessd.engines.contract import EngineError, Reply, Setup, Spent
from harnessd.plan.question import Question

_ISOLATION = ("--ephemeral", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules", "-s", "read-only")
_SWITCHED_OFF = (
    "agents.enabled",
    "analytics.enabled",
    "check_for_update_on_startup",
    "features.apps",
    "features.goals",
    "features.hooks",
    "features.image_generation",
    "features.plugins",
    "features.shell_snapshot",
    "features.shell_tool",
    "features.sleep_tool",
    "features.tool_suggest",
    "features.unbounded_connection_retries",
    "features.unified_exec",
    "features.view_image",
    "include_environment_context",
    "include_permissions_instructions",
    "skills.bundled.enabled",
    "skills.include_instructions",
    "tools.experimental_request_user_input.enabled",
)
# Left out with the rest of config.toml, it would have Codex seek its login in a file only.
_LOGIN_STORE = "cli_auth_credentials_store"
# How a program finds the keyring on Linux.
_KEYRING = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR")
_NO_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "tool_mode": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
}


def ask(setup: Setup, question: Question) -> Reply:
    settings = setup.settings
    store = codex_settings(setup)[_LOGIN_STORE].text
    recipe = inherited("CODEX_HOME", *(_KEYRING if store in ("keyring", "auto") else ()))
    with agent_call(setup) as call:
        # Unquoted, as what is not TOML is taken as text, and quotes fare badly in a Windows launcher.
        overrides = {
            **dict.fromkeys(_SWITCHED_OFF, "false"),
            **({_LOGIN_STORE: store} if store else {}),
            "approval_policy": "never",
            "web_search": "disabled",
            "project_doc_max_bytes": "0",
            "model_reasoning_effort": settings.effort or "low",
            "model_instructions_file": call.file("instructions.txt", question.instructions),
            "model_catalog_json": call.file("catalog.json", _catalog_without_tools(call, recipe)),
        }
        arguments = [
            *("exec", "--json", *_ISOLATION),
            *(word for key, value in overrides.items() for word in ("-c", f"{key}={value}")),
            *("--output-schema", call.file("schema.json", json.dumps(question.schema))),
            *option("-m", settings.model),
            *settings.args,
            "-",
        ]
        finished = call.run(arguments, recipe, question.message)
    events = read_events(decoded(setup, finished.stdout))
    completed = last(having(events, "type", "turn.completed"))
    usage = completed["usage"]
    cached = usage["cached_input_tokens"].count
    spent = Spent(max(0, usage["input_tokens"].count - cached), cached, usage["output_tokens"].count)
    if not finished.succeeded or not completed:
        said = last(having(events, "type", "turn.failed"))["error"]["message"].text
        raise failure(setup, question, finished, spent, said, kind="cut-off" if "max_output_tokens" in said else None)
    items = [event["item"] for event in having(events, "type", "item.completed")]
    return Reply(last(having(items, "type", "agent_message"))["text"].text, spent)


def _catalog_without_tools(call: Call, recipe: dict[str, str]) -> str:
    """Every model is listed, since Codex picks one itself when none is set."""
    finished = call.run(["debug", "models", "--bundled"], recipe)
    models = [model.value for model in read_report(finished.stdout)["models"].members]
    entries = [model | _NO_TOOLS for model in models if isinstance(model, dict)]
    if not finished.succeeded or not entries:
        fact = "it gave no model catalog, without which its tools stay on; update it"
        raise EngineError(call.setup.name, "crashed", fact, said=last_words(finished))
    return json.dumps({"models": entries})
