"""The daemon's subscription, which lets an open page show a pass or a pause at once."""

import asyncio
import threading
import time
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from harnessd.control.client import subscribe
from harnessd.errors import HarnessError
from harnessd.web.site import Site

# The page then looks anyway: the daemon says nothing of an edit that leaves a note clean, and there may be no daemon.
_WAIT_SECONDS = 2.0
_STEP_SECONDS = 0.1


class Follower:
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
