"""A model provider on loopback. It speaks the three APIs that engines use, and records what it is sent."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

ANSWER = '{"entries": [{"section": "actions", "text": "Rappeler Zoë à 9 h ☎", "blocks": ["b1"]}]}'
FRESH_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1400, 600, 50
_PROMPT_TOKENS = FRESH_TOKENS + CACHED_TOKENS
# By name: a status, and the type, code and message of a provider's error.
ERRORS = {
    "too long": (
        400,
        "invalid_request_error",
        "context_length_exceeded",
        "prompt is too long: maximum context length is 8 tokens",
    ),
    "bad key": (401, "authentication_error", "invalid_api_key", "no such credential"),
    "no such model": (404, "not_found_error", "model_not_found", "no such model"),
    "too fast": (429, "rate_limit_error", "rate_limit_exceeded", "slow down"),
    "no credit, OpenAI": (
        429,
        "insufficient_quota",
        "insufficient_quota",
        "You exceeded your current quota, please check your plan and billing details.",
    ),
    "no credit, Anthropic": (400, "invalid_request_error", None, "Your credit balance is too low to access the API."),
    "no credit, OpenRouter": (402, None, 402, "Insufficient credits."),
    "flagged": (403, None, 403, "This model requires moderation. Your input was flagged for violence."),
    "unavailable": (503, "api_error", None, "Service Unavailable"),
}


@dataclass
class Received:
    path: str
    headers: dict[str, str]
    raw: bytes

    @property
    def body(self) -> dict[str, Any]:
        return json.loads(self.raw)

    @property
    def text(self) -> str:
        """Every string in the request, unescaped."""
        return "\n".join(value for value in _walk(self.body) if isinstance(value, str))

    @property
    def tools(self) -> list[Any]:
        """At any depth: Codex puts some among the input items."""
        return [tool for value in _walk(self.body) if isinstance(value, dict) for tool in value.get("tools") or ()]


@dataclass
class MockApi:
    url: str = ""
    # One of ERRORS.
    error: str = ""
    # Or "length", or "content_filter".
    finish: str = "stop"
    # One for each request; the last one repeats.
    answers: list[str] = field(default_factory=lambda: [ANSWER])
    # A refusal's message, in place of one that leaves everything to the status.
    wording: str = ""
    # When set, it answers in place of the model.
    script: Callable[["Handler", Received], None] | None = None
    received: list[Received] = field(default_factory=list)


class Handler(BaseHTTPRequestHandler):
    api: MockApi

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.path, {name.lower(): text for name, text in self.headers.items()}, raw)
        speak = next((speak for path, speak in _APIS.items() if self.path.partition("?")[0].endswith(path)), None)
        if speak or self.api.script:
            self.api.received.append(request)
        with suppress(ConnectionError):
            if self.api.script:
                self.api.script(self, request)
            elif speak is None:
                self.reply(404, {})
            elif self.api.error:
                status, kind, code, message = ERRORS[self.api.error]
                error = {"type": kind, "code": code, "message": self.api.wording or message}
                soon = {"Retry-After": "1", "Retry-After-Ms": "10"}
                self.reply(status, {"type": "error", "error": error}, soon)
            else:
                self._answer(request, speak)

    do_CONNECT = do_POST

    def _answer(self, request: Received, speak: Callable[[str, str], list[dict[str, Any]]]) -> None:
        whole = self.api.answers[: len(self.api.received)][-1]
        text = whole if self.api.finish == "stop" else whole[:30]
        if not request.body.get("stream"):
            self.reply(200, completion(text, self.api.finish))
            return
        self.stream(speak(text, self.api.finish))

    def stream(self, events: list[dict[str, Any]]) -> None:
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        stream += "data: [DONE]\n\n" if "choices" in events[0] else ""
        self.reply(200, stream.encode(), {"Content-Type": "text/event-stream"})

    def reply(self, status: int, body: object, headers: dict[str, str] | None = None) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, text in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        """Silent."""


@contextmanager
def serving() -> Iterator[MockApi]:
    api = MockApi()
    with ThreadingHTTPServer(("127.0.0.1", 0), type("BoundHandler", (Handler,), {"api": api})) as server:
        api.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield api
        finally:
            server.shutdown()


@contextmanager
def closed_address() -> Iterator[str]:
    """The port is held, so that nothing else can answer there."""
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{not_listening.getsockname()[1]}"


def completion(text: str = ANSWER, finish: str = "stop", **usage: object) -> dict[str, Any]:
    counts = {
        "prompt_tokens": _PROMPT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": _PROMPT_TOKENS + OUTPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
    }
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
    return {"id": "c1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": counts | usage}


def chat(text: str, finish: str = "stop") -> list[dict[str, Any]]:
    chunk = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        chunk | {"choices": [], "usage": completion()["usage"]},
    ]


def chat_calling(tool: str, **arguments: str) -> list[dict[str, Any]]:
    call = {"index": 0, "id": "t1", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    opening, closing, usage = chat("")
    opening["choices"][0]["delta"]["tool_calls"] = [call]
    closing["choices"][0]["finish_reason"] = "tool_calls"
    return [opening, closing, usage]


def _messages(text: str, finish: str) -> list[dict[str, Any]]:
    usage = {"input_tokens": FRESH_TOKENS - 100, "cache_creation_input_tokens": 100, "output_tokens": 1}
    usage["cache_read_input_tokens"] = CACHED_TOKENS
    message = {"id": "m1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    stop = {"stop_reason": {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[finish]}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _responses(text: str, finish: str) -> list[dict[str, Any]]:
    item = {"id": "m1", "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    usage = {
        "input_tokens": _PROMPT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": _PROMPT_TOKENS + OUTPUT_TOKENS,
    }
    reason = "max_output_tokens" if finish == "length" else finish
    ending = {} if finish == "stop" else {"incomplete_details": {"reason": reason}}
    return [
        {"type": "response.created", "response": {"id": "r1"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {
            "type": "response.incomplete" if ending else "response.completed",
            "response": {"id": "r1", "usage": usage, **ending},
        },
    ]


_APIS = {"/chat/completions": chat, "/messages": _messages, "/responses": _responses}


def _walk(value: Any) -> Iterator[Any]:
    yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _walk(child)
