"""Who may see the page: a browser on this machine that has shown the token, and only from the page itself."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ADDRESS = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, a form would be posted with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
# A redirect would lose a Strict cookie when the address was opened from another site or from a file.
_ENTRANCE = (
    '<!doctype html><html lang="en"><meta name="color-scheme" content="light dark">'
    '<meta http-equiv="refresh" content="0; url=/"><title>harnessd</title><a href="/">Open harnessd</a></html>'
)
_NO_TOKEN = "This page needs its token. Open the whole address that `harnessd web` printed, or run it again."


class Keys:
    """All end with the process."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.token, self.cookie, self.csrf = (secrets.token_urlsafe(32) for _ in range(3))
        # The browser is started with this one, as other users can read a command line. It works once.
        self.launch_token = secrets.token_urlsafe(32)
        # A browser sends a cookie to every port of a host.
        self.cookie_name = f"harnessd-{port}"

    def url(self, token: str) -> str:
        return f"http://{ADDRESS}:{self.port}/?token={token}"

    def admits(self, token: str) -> bool:
        if is_same(token, self.launch_token):
            self.launch_token = secrets.token_urlsafe(32)
            return True
        return is_same(token, self.token)


def is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode("utf-8", "replace"), secret.encode())


class Guard:
    """In front of every route, the static files and the error pages included."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._answer_instead(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _answer_instead(self, request: Request) -> Response | None:
        keys, host, origin = self._keys, request.headers.get("host", ""), request.headers.get("origin")
        if host not in (f"{ADDRESS}:{keys.port}", f"localhost:{keys.port}"):
            return PlainTextResponse(f"This page answers only at http://{ADDRESS}:{keys.port}/.", 403)
        is_reading = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not (is_reading and origin is None):
            return PlainTextResponse("Only the page itself may ask for this.", 403)
        is_known = is_same(request.cookies.get(keys.cookie_name, ""), keys.cookie)
        if is_reading and (token := request.query_params.get("token")) and (keys.admits(token) or is_known):
            entrance = HTMLResponse(_ENTRANCE)
            entrance.set_cookie(keys.cookie_name, keys.cookie, httponly=True, samesite="strict")
            return entrance
        return None if is_known else PlainTextResponse(_NO_TOKEN, 403)
