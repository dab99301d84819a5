"""One prompt to an ACP agent, as a client that offers no files, terminal or servers and permits nothing."""

import asyncio
import json
import logging
import queue
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from typing import IO, Any, NoReturn, cast

import acp
from acp import schema
from acp.core import ClientSideConnection

from harnessd import __version__
from harnessd.engines.adapters._agent import Call
from harnessd.engines.adapters._report import Report, read_report, with_thinking
from harnessd.engines.adapters.child import confined, refuse_unstarted, scratch_folder
from harnessd.engines.contract import EngineError, Reply, Setup, Spent
from harnessd.engines.failures import FailureKind, diagnose
from harnessd.errors import cause_of
from harnessd.plan.question import Question
from harnessd.system.process import CANCEL_POLL_SECONDS, MAX_OUTPUT_BYTES, keep_end, started, write_all

_DELETE_SECONDS = 10
_AUTH_REQUIRED = -32000
_STOPS: dict[str, FailureKind] = {"max_tokens": "cut-off", "refusal": "refused"}

# The SDK logs messages it cannot read, and they may quote a note.
logging.getLogger("acp").propagate = False
logging.getLogger("acp").addHandler(logging.NullHandler())


class Pipes:
    """A transport for the SDK, whose own launcher would not end the agent's process tree.

    Threads do the blocking work, as asyncio cannot watch these pipes on Windows. They end with the child.
    """

    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        self.stderr = bytearray()
        # Why reading stopped early, if it did.
        self.fault = ""
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._write, args=(child.stdin,), daemon=True),
            threading.Thread(target=self._read, args=(child.stdout,), daemon=True),
            threading.Thread(target=keep_end, args=(child.stderr, self.stderr), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    async def send(self, message: dict[str, Any]) -> None:
        self._outgoing.put(json.dumps(message, default=str).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        return await self._incoming.get()

    async def close(self) -> None:
        self._outgoing.put(b"")

    def drain(self) -> None:
        """Once the child has ended, so that `stderr` is whole."""
        for thread in self._threads:
            thread.join(5)

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while line := self._outgoing.get():
                write_all(pipe, line)

    def _read(self, pipe: IO[bytes]) -> None:
        pending, size = bytearray(), 0
        with suppress(OSError), pipe:
            while not self.fault and (chunk := pipe.read(1 << 16)):
                size += len(chunk)
                pending += chunk
                if size > MAX_OUTPUT_BYTES:
                    self.fault = "over 8 MiB of output"
                elif b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    self._deliver(lines)
        self._post(None)

    def _deliver(self, lines: list[bytearray]) -> None:
        for line in lines:
            try:
                message = read_report(line.decode("utf-8-sig")).value
            except UnicodeDecodeError:
                self.fault = "its output is not UTF-8"
                return
            # Anything else is a banner.
            if isinstance(message, dict):
                self._post(message)

    def _post(self, message: dict[str, Any] | None) -> None:
        # The loop is closed when the call is over.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, message)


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
