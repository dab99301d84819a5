"""The protocol: documents come in, and edits go out only if the document is still the one they were made for."""

import asyncio
import logging
import math
import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote
from uuid import uuid4

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from harnessd import __version__
from harnessd.config.file import Flags
from harnessd.errors import HarnessError, cause_of
from harnessd.lsp import features
from harnessd.lsp.features import FILE, PLACE, Lines
from harnessd.lsp.root import ServedRoot
from harnessd.operations.editing import Edited, OpenNote
from harnessd.system.terminal import printable

T = TypeVar("T")
# Given whether the last edits were dropped.
Verb = Callable[[OpenNote, bool], Edited]
_ATTEMPTS = 5
_TYPING_SECONDS = 0.3
# Edits that are made between two key presses would be stale on arrival.
_PAUSE_SECONDS = 0.6
# For an editor to report the change that our edits made.
_ECHO_SECONDS = 2
# An editor may give up on a command at 10 s. The edits then follow the answer.
_ANSWER_SECONDS = 8
# Emacs freezes until it has the answer.
_EMACS_ANSWER_SECONDS = 3
_ASK_AGAIN = "The plan is ready. Run the action again to apply it: that costs no second call."
_NOT_APPLIED = "The editor did not take the edits, so nothing was changed. Ask again: it costs no second call."


@dataclass(eq=False)
class _Document:
    uri: str
    text: str
    version: int
    has_hints: bool = False
    # Whether the last edits came too late, and wait for the next command.
    has_plan: bool = False
    hinting: "asyncio.Task[None] | None" = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    # One command at a time.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def changes_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            return await asyncio.wait_for(self.changed.wait(), seconds)
        return False

    async def typing_pause(self) -> None:
        self.changed.clear()
        while await self.changes_within(_PAUSE_SECONDS):
            self.changed.clear()


class _Server(LanguageServer):
    def __init__(self, root: ServedRoot) -> None:
        # pygls would corrupt its copy of a text that holds U+2028, if it were sent only the changes.
        super().__init__("harnessd", __version__, lsp.TextDocumentSyncKind.Full)
        self.root = root
        self.editor = ""
        self.documents: dict[str, _Document] = {}
        self.workers = ThreadPoolExecutor(thread_name_prefix="lsp")
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def read(self, uri: str, feature: Callable[[OpenNote, Lines], T]) -> T | None:
        """None for a file that is neither a theme's note nor a source."""

        def work(text: str) -> T | None:
            note = self.root.to_read(uri, text)
            with suppress(HarnessError, OSError):
                return feature(note, self._lines(text)) if note else None
            return None

        document = self.documents.get(unquote(uri))
        return await self._in_thread(work, document.text) if document else None

    def show_hints(self, document: _Document) -> None:
        """Once the typing pauses."""

        async def show() -> None:
            await asyncio.sleep(_TYPING_SECONDS)
            hints = await self.read(document.uri, features.hints)
            if hints is not None or document.has_hints:
                self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(document.uri, hints or []))
            document.has_hints = bool(hints)

        if document.hinting:
            document.hinting.cancel()
        document.hinting = self.start(show())

    async def change(self, uri: str, verb: Verb) -> None:
        document, seconds, deadline = self.documents.get(unquote(uri)), _ANSWER_SECONDS, math.inf
        if self.editor == "Eglot":
            # Emacs 30 leaves its latest keys out of the version, so it would make a stale edit, on the wrong lines.
            # It is given edits only while it waits for the answer, since it takes no keys then.
            seconds = seconds if document and document.has_plan else _EMACS_ANSWER_SECONDS
            deadline = time.monotonic() + seconds
        await asyncio.wait([self.start(self._change_and_tell(document, verb, deadline))], timeout=seconds)

    async def _change_and_tell(self, document: _Document | None, verb: Verb, deadline: float) -> None:
        try:
            if document is None:
                raise HarnessError("That note is not open in this editor.")
            async with document.turn, self._progress():
                edited = await self._change(document, verb, deadline)
        except HarnessError as error:
            self._tell(str(error), lsp.MessageType.Warning)
        except Exception as error:
            self._tell(f"That failed ({cause_of(error)}). No text is lost.", lsp.MessageType.Error)
        else:
            # A private theme may have got its first trash.
            self.root.look_again()
            self.show_hints(document)
            status = edited.status
            is_stuck = status is not None and status.state in ("held", "failed")
            # Why a block waits is in its hint.
            detail = status.detail if status and not (edited.edits and status.state == "waiting") else ""
            message = f"{edited.summary.rstrip('.')}. {detail}".strip()
            self._tell(message, lsp.MessageType.Warning if is_stuck else lsp.MessageType.Info)

    async def _change(self, document: _Document, verb: Verb, deadline: float) -> Edited:
        has_plan, document.has_plan = document.has_plan, False
        for attempt in range(_ATTEMPTS):
            text = document.text
            note = await self._in_thread(self.root.to_change, document.uri, text)
            edited = await self._in_thread(verb, note, has_plan or attempt > 0)
            is_late = time.monotonic() >= deadline
            if not edited.edits or (not is_late and await self._apply(document, text, edited)):
                return edited
            await self._in_thread(note.withdraw)
            if is_late:
                document.has_plan = True
                raise HarnessError(_ASK_AGAIN)
            if document.text == text or document not in self.documents.values():
                break
            await document.typing_pause()
        raise HarnessError(_NOT_APPLIED)

    @asynccontextmanager
    async def _progress(self) -> AsyncIterator[None]:
        window, token, is_shown = self.client_capabilities.window, str(uuid4()), False

        async def show() -> None:
            nonlocal is_shown
            with suppress(JsonRpcException):
                await asyncio.shield(self.work_done_progress.create_async(token))
                self.work_done_progress.begin(token, lsp.WorkDoneProgressBegin("Filing"))
                is_shown = True

        showing = self.start(show()) if window and window.work_done_progress else None
        try:
            yield
        finally:
            if is_shown:
                self.work_done_progress.end(token, lsp.WorkDoneProgressEnd())
            elif showing:
                showing.cancel()

    async def _apply(self, document: _Document, text: str, edited: Edited) -> bool:
        if document.text != text or document not in self.documents.values():
            return False
        # Neovim checks no edit against version 0, which is that of a note just opened.
        version = document.version or int(self.editor == "Neovim")
        name = lsp.OptionalVersionedTextDocumentIdentifier(uri=document.uri, version=version)
        edits = lsp.TextDocumentEdit(name, list(map(self._lines(text).text_edit, edited.edits)))
        params = lsp.ApplyWorkspaceEditParams(lsp.WorkspaceEdit(document_changes=[edits]), "harnessd")
        document.changed.clear()
        is_applied = False
        with suppress(JsonRpcException):
            is_applied = (await self.workspace_apply_edit_async(params)).applied
        await document.changes_within(_ECHO_SECONDS if is_applied else _PAUSE_SECONDS)
        # Neovim says that it has applied even the edits that it drops as stale.
        return is_applied and (document.text == text or _shows_edits(document.text, text, edited.text))

    def _lines(self, text: str) -> Lines:
        return Lines(text, self.workspace.position_codec)

    async def _in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.workers, work, *arguments)

    def _tell(self, message: str, kind: lsp.MessageType) -> None:
        self.window_show_message(lsp.ShowMessageParams(kind, printable(message)))


def _shows_edits(now: str, before: str, after: str) -> bool:
    """Whether a line that was to go has gone, or one that was to come has come."""
    present, old, new = (Counter(filter(str.strip, text.splitlines())) for text in (now, before, after))
    return now == after or bool((old - new) & (old - present) or (new - old) & (present - old))


def serve(flags: Flags) -> None:
    # pygls logs whole messages, and an editor keeps that in a file.
    logging.disable(logging.NOTSET if os.environ.get("HARNESSD_DEBUG") else logging.CRITICAL)
    server = _Server(ServedRoot(flags))
    _follow_documents(server)
    _answer_requests(server)
    try:
        server.start_io()
    finally:
        server.root.close()
        server.workers.shutdown()


def _follow_documents(server: _Server) -> None:
    @server.feature(lsp.INITIALIZE)
    def initialize(params: lsp.InitializeParams) -> None:
        server.editor = params.client_info.name if params.client_info else ""

    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: lsp.DidOpenTextDocumentParams) -> None:
        sent = params.text_document
        server.documents[unquote(sent.uri)] = document = _Document(sent.uri, sent.text, sent.version)
        server.root.mark_open(sent.uri)
        server.root.look_again()
        server.show_hints(document)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: lsp.DidChangeTextDocumentParams) -> None:
        if document := server.documents.get(unquote(params.text_document.uri)):
            document.text = server.workspace.get_text_document(document.uri).source
            document.version = params.text_document.version
            document.changed.set()
            server.show_hints(document)

    @server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: lsp.DidSaveTextDocumentParams) -> None:
        if document := server.documents.get(unquote(params.text_document.uri)):
            # At once, as the editor may be quitting.
            server.workers.submit(server.root.follow_save, document.uri)
            server.show_hints(document)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: lsp.DidCloseTextDocumentParams) -> None:
        if document := server.documents.pop(unquote(params.text_document.uri), None):
            server.root.mark_closed(document.uri)
            server.show_hints(document)


def _answer_requests(server: _Server) -> None:
    @server.command(FILE)
    async def file(uri: str) -> None:
        await server.change(uri, lambda note, again: note.propose(again=again))

    @server.command(PLACE)
    async def place(uri: str, block_id: str, target: str) -> None:
        await server.change(uri, lambda note, _: note.place(block_id, target))

    @server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([lsp.CodeActionKind.RefactorRewrite]))
    async def code_actions(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        uri, kinds = params.text_document.uri, params.context.only or [""]
        if not lsp.CodeActionKind.RefactorRewrite.startswith(tuple(kinds)):
            return []
        return await server.read(uri, partial(features.code_actions, uri=uri, line=params.range.start.line)) or []

    @server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["@"]))
    async def completions(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
        return await server.read(params.text_document.uri, partial(features.completions, cursor=params.position)) or []

    @server.feature(lsp.TEXT_DOCUMENT_HOVER)
    async def hover(params: lsp.HoverParams) -> lsp.Hover | None:
        return await server.read(params.text_document.uri, partial(features.hover, line=params.position.line))
