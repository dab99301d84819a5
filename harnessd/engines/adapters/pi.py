"""The `pi` kind. Pi exits 0 whatever happened, so only its last message's stop reason counts."""

from harnessd.engines.adapters._agent import agent_call, failure, inherited, option
from harnessd.engines.adapters._report import Report, having, last, read_events, total, with_thinking
from harnessd.engines.adapters.child import decoded
from harnessd.engines.adapters.users_settings import pi_settings
from harnessd.engines.contract import Reply, Setup, Spent
from harnessd.plan.question import Question

_ISOLATION = (
    "--no-session",
    "--no-tools",
    "--no-extensions",
    "--no-skills",
    "--no-prompt-templates",
    "--no-themes",
    "--no-context-files",
    "--no-mcp",
    "--no-approve",
    "--offline",
    # Left out, the user's APPEND_SYSTEM.md is sent.
    *("--append-system-prompt", ""),
)
_RECIPE = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}


def ask(setup: Setup, question: Question) -> Reply:
    settings = setup.settings
    with agent_call(setup) as call:
        arguments = [
            *("-p", "--mode", "json", *_ISOLATION),
            *("--system-prompt", call.file("instructions.txt", question.instructions)),
            *_model_options(settings.model or _saved_model(setup)),
            *("--thinking", settings.effort or "off"),
            *settings.args,
        ]
        finished = call.run(arguments, _RECIPE | inherited("PI_CODING_AGENT_DIR"), question.message)
    messages = [
        event["message"] for event in having(read_events(decoded(setup, finished.stdout)), "type", "message_end")
    ]
    answers = having(messages, "role", "assistant")
    spent = total(_spent(answer["usage"]) for answer in answers)
    answer = last(answers)
    stop = answer["stopReason"].text
    if not finished.succeeded or stop != "stop":
        raise failure(
            setup, question, finished, spent, answer["errorMessage"].text, kind="cut-off" if stop == "length" else None
        )
    return Reply("".join(part["text"].text for part in having(answer["content"].members, "type", "text")), spent)


def _saved_model(setup: Setup) -> str:
    """Pi would pass over a default that it cannot use, and ask any provider that is logged in."""
    if any(word.startswith(("--provider", "--model")) for word in setup.settings.args):
        return ""
    saved = pi_settings(setup)
    provider, model = saved["defaultProvider"].text, saved["defaultModel"].text
    return f"{provider}/{model}" if provider and model else ""


def _model_options(model: str) -> list[str]:
    """The provider goes apart, since Pi would match the whole against any provider's model names."""
    provider, slash, name = model.partition("/")
    return ["--provider", provider, "--model", name] if slash else option("--model", model)


def _spent(usage: Report) -> Spent:
    fresh = usage["input"].count + usage["cacheWrite"].count
    spent = Spent(fresh, usage["cacheRead"].count, usage["output"].count, usage["cost"]["total"].number)
    return with_thinking(spent, usage["totalTokens"])
