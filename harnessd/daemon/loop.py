"""The daemon's life: its lock, threads and signals, around the one loop that calls the controller."""

import math
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, TypeVar

from harnessd.config.load import Config, load_config
from harnessd.control.protocol import FAILED, INVALID_PARAMS, RpcError
from harnessd.daemon import log
from harnessd.daemon.controller import Controller, Surroundings
from harnessd.daemon.methods import Call, Distill, Jot, OfBuffer, OfNote, Pause
from harnessd.daemon.review_page import ReviewPage
from harnessd.daemon.server import Server
from harnessd.daemon.watcher import Watcher
from harnessd.engines.nesting import refuse_inside_engine
from harnessd.errors import ConfigError, HarnessError, UsageError, cause_of
from harnessd.note.recent import forget_large_note
from harnessd.system.locks import locked
from harnessd.system.memory import keep_what_is_loaded, release_free_memory, share_one_heap
from harnessd.system.readiness import Readiness
from harnessd.workspace import Workspace

if TYPE_CHECKING:
    from harnessd.daemon.editors import Answer

T = TypeVar("T")
# Lets a burst of events gather, and an editor finish saving.
_GATHER_SECONDS = 0.02
_CONFIG_SETTLE_SECONDS = 0.3
_SHORTEST_AUDIT_SECONDS = 0.05
_TIDY_SECONDS = 2
_STOP_SECONDS = 20
_TROUBLE_SECONDS = 5
# Ctrl-C does not interrupt a wait on Windows.
_LONGEST_WAIT_SECONDS = 1 if sys.platform == "win32" else 3600


def run_daemon(config: Config) -> None:
    refuse_inside_engine()
    # A daemon that has just been told to stop may not have let go yet.
    with locked(config.places.locks, "daemon", wait_seconds=1) as obtained:
        if not obtained:
            raise HarnessError(f"A daemon is already running for {config.root}.", "See `harnessd status`.")
        log.open_log(config.places.log_file)
        # The socket's threads must not wait 5 ms for their turn while a pass computes.
        sys.setswitchinterval(0.0005)
        share_one_heap()
        _Daemon(config).run()


class _Daemon:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._readiness = Readiness()
        # Reentrant, so that a signal handler may post too.
        self._posts: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._workers: set[threading.Thread] = set()
        self._is_stopping = False
        self._reload_at: float | None = None
        self._config_stamp = self._stamp_of_config()
        self._page = ReviewPage()
        self._server = Server(config.places, config.root, self._dispatch)
        surroundings = Surroundings(self._start, self._notify, self._mend_watch, self._server.endpoint.socket)
        self._controller = Controller(Workspace(config), surroundings)
        self._watcher = Watcher(self._controller.tracker, config.file, lambda: self._posts.put(self._take_hints))
        self._audited_at = time.monotonic()
        self._tidy_at = time.monotonic() + _TIDY_SECONDS

    def run(self) -> None:
        for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
            self._on_signal(name, self._stop)
        self._on_signal("SIGHUP", self._reload_quietly)
        self._wake_on_signals()
        try:
            self._server.subscribers.publish(self._controller.report)
            self._server.start()
            self._step()
            self._readiness.send("READY=1")
            controller = self._controller
            log.info(controller.state, root=str(self._config.root), themes=controller.report["themes"], pid=os.getpid())
            if controller.tracker.problem:
                log.warning("waiting", detail=controller.tracker.problem)
            keep_what_is_loaded()
            while not self._is_stopping:
                self._take_posts(self._step())
        finally:
            self._shut_down()

    def _on_signal(self, name: str, action: Callable[[], None]) -> None:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: self._posts.put(action))

    def _wake_on_signals(self) -> None:
        """A signal that lands on another thread, or just before the loop waits, does not end that wait."""
        heard, self._signalled = socket.socketpair()
        self._signalled.setblocking(False)
        signal.set_wakeup_fd(self._signalled.fileno(), warn_on_full_buffer=False)

        def relay() -> None:
            with heard:
                while heard.recv(64):
                    self._posts.put(lambda: None)

        threading.Thread(target=relay, name="signals", daemon=True).start()

    def _step(self) -> float:
        controller = self._controller
        if self._reload_at is not None and time.monotonic() >= self._reload_at:
            self._reload_quietly()
        until_audit = self._audit_if_due()
        try:
            wait = controller.step()
        except Exception as error:
            _log_trouble(error)
            controller.tracker.want_survey(_TROUBLE_SECONDS)
            wait = _TROUBLE_SECONDS
        self._server.subscribers.publish(controller.report)
        self._readiness.send(f"WATCHDOG=1\nSTATUS={controller.state}; notes waiting: {len(controller.report['notes'])}")
        until_reload = wait if self._reload_at is None else max(0, self._reload_at - time.monotonic())
        heartbeat = self._readiness.heartbeat_seconds or wait
        return min(wait, until_reload, until_audit, self._tidy_if_due(), heartbeat, _LONGEST_WAIT_SECONDS)

    def _tidy_if_due(self) -> float:
        """Gives memory back once work has ended. Returns the seconds until then."""
        if time.monotonic() >= self._tidy_at:
            self._tidy_at = math.inf
            forget_large_note()
            release_free_memory()
        return max(0, self._tidy_at - time.monotonic())

    def _take_posts(self, wait: float) -> None:
        with suppress(Empty):
            post = self._posts.get(timeout=wait)
            self._tidy_at = time.monotonic() + _TIDY_SECONDS
            for _ in range(1000):
                try:
                    post()
                except Exception as error:
                    _log_trouble(error)
                post = self._posts.get_nowait()
            self._posts.put(post)

    def _take_hints(self) -> None:
        time.sleep(_GATHER_SECONDS)
        hints, controller = self._watcher.take(), self._controller
        controller.tracker.hint(hints.folders)
        if "survey" in hints.others:
            controller.tracker.want_survey()
        if "writer" in hints.others:
            controller.check_writer()
        if "config" in hints.others:
            self._reload_at = time.monotonic() + _CONFIG_SETTLE_SECONDS

    def _audit_if_due(self) -> float:
        """Events are hints, so everything is looked at now and then. Returns the seconds until the next time."""
        period = max(self._config.settings.watch.rescan_seconds, _SHORTEST_AUDIT_SECONDS)
        if time.monotonic() >= self._audited_at + period:
            self._audited_at = time.monotonic()
            self._controller.tracker.audit()
            if self._stamp_of_config() != self._config_stamp:
                self._reload_quietly()
        return max(0, self._audited_at + period - time.monotonic())

    def _mend_watch(self, is_deaf: bool) -> str | None:
        return self._watcher.mend(is_deaf)

    def _start(self, work: Callable[[], T], done: Callable[[T], None]) -> None:
        def run() -> None:
            self._posts.put(partial(done, work()))

        worker = threading.Thread(target=run, name="pass", daemon=True)
        self._workers = {worker, *(other for other in self._workers if other.is_alive())}
        worker.start()

    def _notify(self, title: str, message: str) -> None:
        from harnessd.system.desktop import notify

        hook = self._controller.workspace.settings.hooks.notify
        threading.Thread(target=notify, args=(title, message, hook), name="notify", daemon=True).start()

    def _stamp_of_config(self) -> tuple[int, ...]:
        try:
            status = self._config.file.stat()
        except OSError:
            return ()
        return status.st_size, status.st_mtime_ns, status.st_ino

    def _goes_by(self, file: str) -> bool:
        is_as_saved = self._stamp_of_config() == self._config_stamp and not self._controller.config_problem
        return file == str(self._config.file) and is_as_saved

    def _reload(self) -> None:
        """Raises ConfigError, and then the settings stay as they were."""
        self._reload_at, self._config_stamp = None, self._stamp_of_config()
        try:
            config = load_config(self._config.flags)
            if self._config.document and not config.document:
                # Half a save must not drop the privacy settings for a moment.
                raise ConfigError(f"{config.file} is empty or gone.", "Restart the daemon to use the defaults.")
            if config.found_root != self._config.root:
                raise ConfigError(f"{config.file} names another notes folder.", "Restart the daemon to move to it.")
        except ConfigError as error:
            if str(error) != self._controller.config_problem:
                log.warning("not reloaded", detail=str(error))
            self._controller.config_problem = str(error)
            raise
        self._config = config
        self._controller.reconfigure(config)

    def _reload_quietly(self) -> None:
        with suppress(ConfigError):
            self._reload()

    def _stop(self) -> None:
        self._is_stopping = True

    def _shut_down(self) -> None:
        self._readiness.send("STOPPING=1")
        self._controller.workspace.cancel.set()
        self._watcher.stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for worker in self._workers:
            worker.join(max(0, deadline - time.monotonic()))
        log.info("stopped")
        self._server.close()

    def _dispatch(self, method: str, call: Call) -> object:
        """On a client's thread, where what only reads is answered without waiting for the loop."""
        replies: SimpleQueue[object] = SimpleQueue()
        if method == "status":
            return self._controller.report
        if method == "web":
            replies.put(_reply_of(lambda: {"url": self._page.url(self._config)}))
        elif isinstance(call, Jot) and call.config is not None and not self._goes_by(call.config):
            raise RpcError(FAILED, "The daemon is not running with that configuration.")
        elif isinstance(call, Jot | OfBuffer):
            work = partial(self._answer_editor, call, replies.put)
            self._posts.put(partial(self._start, work, partial(self._after_editor, replies.put)))
        elif isinstance(call, OfNote):
            from harnessd.daemon.editors import note_report

            return note_report(self._controller, call.path)
        else:
            self._posts.put(lambda: replies.put(_reply_of(partial(self._perform, method, call))))
        reply = replies.get()
        if isinstance(reply, RpcError):
            raise reply
        return reply

    def _answer_editor(self, call: Jot | OfBuffer, send: Callable[[object], None]) -> "Answer | RpcError":
        from harnessd.daemon.editors import answer_editor

        answer = _reply_of(partial(answer_editor, self._controller, call))
        if isinstance(call, Jot) and not isinstance(answer, RpcError):
            # Not by way of the loop, which may have ended: a caller that hears nothing jots it again.
            send(answer.result)
        return answer

    def _after_editor(self, send: Callable[[object], None], answer: "Answer | RpcError") -> None:
        controller = self._controller
        try:
            if not isinstance(answer, RpcError) and answer.outcome:
                controller.take_in(answer.outcome)
            if isinstance(answer, RpcError) or answer.needs_survey:
                controller.tracker.want_survey(is_urgent=True)
            controller.queue.review()
        finally:
            send(answer if isinstance(answer, RpcError) else answer.result)

    def _perform(self, method: str, call: Call) -> object:
        controller, result = self._controller, {}
        if method == "stop":
            self._stop()
            return {"state": "stopping"}
        if isinstance(call, Distill):
            result = {"queued": controller.request(call.names, retry=call.retry)}
        elif isinstance(call, Pause):
            controller.permission.pause(call.seconds)
        elif method == "resume":
            controller.permission.pause(0)
        elif method == "reload":
            self._reload()
        else:
            controller.tracker.want_survey(is_urgent=True)
        # So that a `status` sent next already shows the change.
        controller.step()
        self._server.subscribers.publish(controller.report)
        return {"state": controller.state, **result}


def _reply_of(work: Callable[[], T]) -> T | RpcError:
    try:
        return work()
    except HarnessError as error:
        return RpcError(INVALID_PARAMS if isinstance(error, UsageError) else FAILED, str(error))
    except OSError as error:
        return RpcError(FAILED, f"That failed: {cause_of(error)}. Check the free space and the permissions.")
    except Exception as error:
        return RpcError(FAILED, log.defect(error))


def _log_trouble(error: Exception) -> None:
    if isinstance(error, HarnessError):
        log.warning("trouble", detail=str(error))
    else:
        log.defect(error)
