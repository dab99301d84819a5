"""One prompt to an ACP agent, as a client that offers no files, terminal or servers and permits nothing."""

import asyncio
import json
import logging
import time
from contextlib import ExitStack, suppress
from typing import Any, NoReturn, cast

import acp
from acp import schema
from acp.core import ClientSideConnection

from harnessd import __version__
from harnessd.engines.adapters._acp_pipes import Pipes
from harnessd.engines.adapters._agent import Call
from harnessd.engines.adapters._report import Report, with_thinking
from harnessd.engines.adapters._scratch import scratch_folder
from harnessd.engines.adapters.child import confined, refuse_unstarted
from harnessd.engines.contract import EngineError, Reply, Setup, Spent
from harnessd.engines.failures import FailureKind, diagnose
from harnessd.errors import cause_of
from harnessd.plan.prompt import Question
from harnessd.system.process import CANCEL_POLL_SECONDS, started

_DELETE_SECONDS = 10
_AUTH_REQUIRED = -32000
_STOPS: dict[str, FailureKind] = {"max_tokens": "cut-off", "refusal": "refused"}

# The SDK logs messages it cannot read, and they may quote a note.
logging.getLogger("acp").propagate = False
logging.getLogger("acp").addHandler(logging.NullHandler())


class _Client:
    """The SDK answers "method not found" for what is missing here, such as files."""

    def __init__(self) -> None:
        self.chunks: list[str] = []
        self.usd: float | None = None

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        # Not "reject_always", which the agent would remember in the user's own sessions.
        for option in options:
            if option.kind == "reject_once":
                rejection = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=rejection)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def create_terminal(self, **_: Any) -> NoReturn:
        """Left out, this one would be answered with an empty success."""
        raise acp.RequestError.method_not_found("terminal/create")

    async def session_update(self, update: object, **_: Any) -> None:
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            self.chunks.append(update.content.text)
        elif isinstance(update, schema.UsageUpdate) and update.cost and update.cost.currency == "USD":
            self.usd = Report(update.cost.amount).number


def converse(setup: Setup, question: Question) -> Reply:
    with scratch_folder() as folder:
        return asyncio.run(_converse(Call(setup, folder), question))


async def _converse(call: Call, question: Question) -> Reply:
    setup, client, env = call.setup, _Client(), call.environment({})
    with ExitStack() as stack:
        try:
            child = stack.enter_context(started(confined(setup, setup.settings.command, env), cwd=call.cwd, env=env))
        except (OSError, ValueError) as error:
            raise EngineError(setup.name, "not-installed", cause_of(error)) from None
        pipes = Pipes(child)
        agent = acp.connect_to_agent(cast(acp.Client, client), pipes)
        turn = asyncio.create_task(_take_turn(agent, call, question))
        deadline = time.monotonic() + setup.settings.timeout_seconds
        try:
            while not turn.done():
                setup.raise_if_over(deadline)
                await asyncio.wait([turn], timeout=CANCEL_POLL_SECONDS)
        finally:
            turn.cancel()
            await agent.close()
            await asyncio.gather(turn, return_exceptions=True)
    pipes.drain()
    if pipes.fault:
        raise EngineError(setup.name, "bad-output", pipes.fault)
    try:
        response = turn.result()
    except acp.RequestError as error:
        raise _refusal(setup, question, error, Spent(usd=client.usd)) from None
    except ConnectionError:
        refuse_unstarted(setup, child.returncode, bytes(pipes.stderr))
        said = pipes.stderr.decode("utf-8", "replace")
        raise EngineError(
            setup.name, diagnose(said, question.message), "it ended before answering", said=said
        ) from None
    except (ValueError, AttributeError):
        raise EngineError(setup.name, "bad-output", "it broke the protocol") from None
    spent = _spent(response.usage, client.usd)
    if response.stop_reason != "end_turn":
        raise EngineError(setup.name, _STOPS.get(response.stop_reason, "bad-output"), response.stop_reason, spent=spent)
    return Reply("".join(client.chunks), spent)


async def _take_turn(agent: ClientSideConnection, call: Call, question: Question) -> schema.PromptResponse:
    no_files = schema.FileSystemCapabilities(read_text_file=False, write_text_file=False)
    greeting = await agent.initialize(
        protocol_version=acp.PROTOCOL_VERSION,
        client_capabilities=schema.ClientCapabilities(fs=no_files, terminal=False),
        client_info=schema.Implementation(name="harnessd", version=__version__),
    )
    session = await agent.new_session(cwd=str(call.cwd), mcp_servers=[])
    try:
        text = schema.TextContentBlock(type="text", text=question.prompt)
        return await agent.prompt(session_id=session.session_id, prompt=[text])
    finally:
        abilities = greeting.agent_capabilities and greeting.agent_capabilities.session_capabilities
        if abilities and abilities.delete is not None:
            with suppress(acp.RequestError, ConnectionError, TimeoutError, ValueError):
                await asyncio.wait_for(agent.delete_session(session_id=session.session_id), _DELETE_SECONDS)


def _refusal(setup: Setup, question: Question, error: acp.RequestError, spent: Spent) -> EngineError:
    said = f"{error} {json.dumps(error.data) if error.data else ''}"
    code = error.code if isinstance(error.code, int) else 0
    # Gemini CLI gives the provider's HTTP status as the code.
    kind = diagnose(said, question.message, code if 400 <= code < 600 else 0)
    if code == _AUTH_REQUIRED and kind == "crashed":
        kind = "logged-out"
    return EngineError(setup.name, kind, f"error {code}", said=said, spent=spent)


def _spent(usage: schema.Usage | None, usd: float | None) -> Spent:
    counts = Report(usage.model_dump() if usage else None)
    fresh = counts["input_tokens"].count + counts["cached_write_tokens"].count
    output = counts["output_tokens"].count + counts["thought_tokens"].count
    return with_thinking(Spent(fresh, counts["cached_read_tokens"].count, output, usd), counts["total_tokens"])
