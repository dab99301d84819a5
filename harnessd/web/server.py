"""The server: a socket on loopback, the guard, and the routes."""

import asyncio
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from harnessd.config.load import Config
from harnessd.control.client import subscribe
from harnessd.errors import HarnessError, cause_of
from harnessd.system.desktop import open_address
from harnessd.web import actions, pages
from harnessd.web.guard import ADDRESS, Guard, Keys
from harnessd.web.site import Site

# The page then looks anyway: the daemon says nothing of an edit that leaves a note clean, and there may be no daemon.
_WAIT_SECONDS = 2.0
_STEP_SECONDS = 0.1


class Follower:
    """The daemon's subscription, which lets an open page show a pass or a pause at once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._reports = 0
        self._thread: threading.Thread | None = None

    async def next_change(self, request: Request) -> Response:
        """Answers with the count of the daemon's reports, once it is no longer `since`."""
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._follow, daemon=True)
            self._thread.start()
        since, deadline = request.query_params.get("since") or str(self._reports), time.monotonic() + _WAIT_SECONDS
        while since == str(self._reports) and time.monotonic() < deadline and not await request.is_disconnected():
            await asyncio.sleep(_STEP_SECONDS)
        return PlainTextResponse(str(self._reports))

    def _follow(self) -> None:
        with suppress(HarnessError):
            for _ in subscribe(self._site.workspace.places.endpoint_file):
                self._site.forget_snapshot()
                self._reports += 1


def application(site: Site, keys: Keys) -> ASGIApp:
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    changes = Route("/next-change", Follower(site).next_change)
    return Guard(Starlette(routes=[static, changes, *actions.routes(site), *pages.routes(site)]), keys)


def serve(
    config: Config,
    port: int,
    announce: Callable[[str], None],
    *,
    opens_browser: bool,
    desktop: Mapping[str, str] = os.environ,
    is_demo: bool = False,
) -> None:
    """Until Ctrl-C. `desktop` is the environment of the browser and the editors that it starts."""
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else cause_of(error)
        raise HarnessError(f"Port {port} cannot be used: {cause}.", "Give another, or leave --port out.") from None
    # Without this, each answer on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    keys = Keys(listener.getsockname()[1])
    site = Site(config, keys.csrf, desktop, is_demo=is_demo)
    # Its access log would hold the token, and a traceback may quote a note.
    settings = uvicorn.Config(
        application(site, keys),
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR if os.environ.get("HARNESSD_DEBUG") else logging.CRITICAL,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    for ending in (signal.SIGTERM, *([] if sys.platform == "win32" else [signal.Signals["SIGHUP"]])):
        # So that the demo removes its folder. Under nohup, a hang-up stays ignored.
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    with listener, suppress(KeyboardInterrupt):
        site.snapshot()
        announce(keys.url(keys.token))
        if opens_browser:
            threading.Thread(target=open_address, args=(keys.url(keys.launch_token), desktop), daemon=True).start()
        uvicorn.Server(settings).run([listener])
