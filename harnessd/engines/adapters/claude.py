"""The `claude` kind: Claude Code, under the user's own login."""

from harnessd.engines.adapters._agent import agent_call, failure, inherited, option
from harnessd.engines.adapters._report import Report, having, last, read_events
from harnessd.engines.adapters.child import decoded
from harnessd.engines.contract import Reply, Setup, Spent
from harnessd.engines.failures import FailureKind
from harnessd.plan.question import Question

_ISOLATION = (
    # Not --bare, which ignores a subscription.
    "--safe-mode",
    "--no-session-persistence",
    "--strict-mcp-config",
    "--disable-slash-commands",
    *("--tools", ""),
    *("--setting-sources", ""),
    *("--permission-mode", "dontAsk"),
    *("--max-turns", "3"),
)
_RECIPE = {
    # Without it, `@path` in a prompt sends that file, tools or no tools.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # Its own retries take three minutes, and harnessd backs off anyway.
    "CLAUDE_CODE_MAX_RETRIES": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
}
_NO_OTHER_MODEL = {"CLAUDE_CODE_NO_MODEL_FALLBACK": "1", "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1"}
_API_ERRORS: dict[str, FailureKind] = {"connection_failed": "offline", "max_output_tokens": "cut-off"}


def ask(setup: Setup, question: Question) -> Reply:
    settings = setup.settings
    recipe = _RECIPE | inherited("CLAUDE_CONFIG_DIR") | ({} if settings.privacy == "cloud" else _NO_OTHER_MODEL)
    with agent_call(setup) as call:
        arguments = [
            *("-p", "--output-format", "json", *_ISOLATION),
            *("--system-prompt-file", call.file("instructions.txt", question.instructions)),
            *option("--model", settings.model),
            *("--effort", settings.effort or "low"),
            *settings.args,
        ]
        finished = call.run(arguments, recipe, question.message)
    result = last(having(read_events(decoded(setup, finished.stdout)), "type", "result"))
    spent = _spent(result)
    # `subtype` says "success" on errors too.
    if finished.succeeded and result["is_error"].value is False and result["terminal_reason"].text == "completed":
        return Reply(result["result"].text, spent)
    said = result["result"].text if result["is_error"] else ""
    kind = _API_ERRORS.get(result["api_error"].text)
    raise failure(setup, question, finished, spent, said, status=result["api_error_status"].count, kind=kind)


def _spent(result: Report) -> Spent:
    usage = result["usage"]
    fresh = usage["input_tokens"].count + usage["cache_creation_input_tokens"].count
    cached = usage["cache_read_input_tokens"].count
    return Spent(fresh, cached, usage["output_tokens"].count, result["total_cost_usd"].number)
