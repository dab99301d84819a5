"""The one table of failures, for every engine: how each is recognised, what is done about it, and its remedy."""

import re
from typing import Literal, NamedTuple

FailureKind = Literal[
    "not-installed",
    "untested-version",
    "bad-settings",
    "logged-out",
    "out-of-credit",
    "unknown-model",
    "rate-limited",
    "offline",
    "refused",
    "prompt-truncated",
    "cut-off",
    "timeout",
    "bad-output",
    "crashed",
    "cancelled",
]
# stop:  every note waits, and the person is told at once, since only they can mend it.
# wait:  every note waits, and it passes by itself.
# halve: the request is at fault, so a smaller one is tried. A draft that fails alone stays.
# retry: this note alone is tried again later.
Behaviour = Literal["stop", "wait", "halve", "retry"]


class Handling(NamedTuple):
    behaviour: Behaviour
    # Completes "The engine 'name' ...".
    problem: str
    remedy: str
    # The title of the notification, for those that stop.
    alert: str = ""


_PROBE = "Check it with `harnessd doctor --probe`."
_SET_UP = "The engine needs setting up"
FAILURES: dict[FailureKind, Handling] = {
    "not-installed": Handling(
        "stop", "is not installed, or cannot be started", "Install it, or give its full path in the config.", _SET_UP
    ),
    "untested-version": Handling(
        "stop", "has an untested version", "Install the tested one, or set allow_untested_version = true.", _SET_UP
    ),
    "bad-settings": Handling("stop", "has settings of its own that cannot be read", "Correct that file.", _SET_UP),
    "logged-out": Handling(
        "stop",
        "is logged out, or its key was refused",
        "Log in with it, or check its key and `pass_env`.",
        "The engine needs a login",
    ),
    "out-of-credit": Handling(
        "stop", "is out of credit", "Add credit with its provider, or raise its limit.", "The engine is out of credit"
    ),
    "unknown-model": Handling(
        "stop",
        "has a model or an address that its server does not know",
        "Check `model`, and any `base_url`.",
        _SET_UP,
    ),
    "rate-limited": Handling("wait", "is rate-limited", "Nothing to do but wait."),
    "offline": Handling("wait", "cannot reach its server", "Check the network, or start the server."),
    "refused": Handling("halve", "refused the request", "Reword the text, or choose another engine."),
    "prompt-truncated": Handling(
        "halve", "could not take the whole prompt", "Cut a long draft with lines of ---, or raise the context size."
    ),
    "cut-off": Handling(
        "halve", "had its answer cut off", "Cut a long draft with lines of ---, or raise the model's output limit."
    ),
    "timeout": Handling("halve", "did not answer in time", "Raise timeout_seconds if it is only slow."),
    "bad-output": Handling("halve", "gave an answer that cannot be used", _PROBE),
    "crashed": Handling("retry", "failed", _PROBE),
    "cancelled": Handling("retry", "was stopped", ""),
}

_FLAGGED = (
    r"moderat(?:ion|ed)|flagged|content.?(?:filter|policy|management|exists risk)|usage polic|guardrail"
    r"|safety (?:system|reason|filter|polic)|prohibited.content"
)
_TOO_LONG = (
    r"context.?(?:length|window|size|overflow)|(?:prompt|input|request|payload|entity).(?:is )?too.(?:long|large)"
    r"|token count.{0,40}exceeds|exceeds the maximum length|maximum prompt length"
)
# Gemini words a limit for the minute as OpenAI words an empty account.
_PASSING_QUOTA = r"resource.exhausted|per.?(?:minute|day)|(?:retry|try again) in"
_NO_CREDIT = (
    r"insufficient.(?:quota|credit|balance|funds)|credit balance|out of credit|payment required|billing.error"
    r"|plan and billing|^quota exceeded|(?:credit|spend(?:ing)?|billing hard).limit|key limit exceeded"
)
_NO_MODEL = (
    r"(?:no such|unknown|invalid|not a valid) model|unknown provider"
    r"|model(?: \S{1,100})?.?(?:not.?found|(?:does )?not exist|is not supported)"
)
_BAD_LOGIN = (
    r"(?:invalid|incorrect).(?:x-)?api.?key|api.?key.(?:is )?(?:not valid|invalid|expired)|/login|(?:log|sign) in again"
    r"|token (?:has |was )?(?:been )?(?:expired|revoked|already used)|authentication.error|not (?:logged|signed) in"
    r"|no providers are available"
)
# Words that say more than a status does. The first that fits decides.
_PLAIN_WORDS: tuple[tuple[FailureKind, str], ...] = (
    ("refused", _FLAGGED),
    ("prompt-truncated", _TOO_LONG),
    ("rate-limited", _PASSING_QUOTA),
    ("out-of-credit", _NO_CREDIT),
    ("logged-out", _BAD_LOGIN),
    ("unknown-model", _NO_MODEL),
)
# Words that count only where there is no status.
_HINTS: tuple[tuple[FailureKind, str], ...] = (
    ("out-of-credit", r"\b402\b"),
    ("rate-limited", r"\b429\b|rate.?limit|too many requests|usage limit|quota"),
    ("logged-out", r"\b401\b|unauthori[sz]ed|(?:not|please|to) (?:log|sign)(?:ged|ed)?.?in|api.?key|authenticat"),
    ("offline", r"connection.(?:error|refused|failed)|econnrefused|enotfound|unreachable|(?:unable to|cannot) connect"),
    ("offline", r"\b(?:50[234]|529)\b|overloaded|high demand|service unavailable|fetch failed|error sending request"),
    ("offline", r"actively refused|refused (?:to connect|the connection)"),
    ("refused", r"\b403\b|forbidden|\brefus(?:al|e[sd]?)\b|invalid.request.error"),
)
_STATUSES: dict[int, FailureKind] = {
    **dict.fromkeys((400, 403, 422, 451), "refused"),
    **dict.fromkeys((407, 502, 503, 504, 529), "offline"),
    401: "logged-out",
    402: "out-of-credit",
    404: "unknown-model",
    408: "timeout",
    413: "prompt-truncated",
    429: "rate-limited",
}
# What else a status may stand for. Under the others, the words are passed over, or else may mean anything.
_ALSO: dict[int, tuple[FailureKind, ...]] = {
    **dict.fromkeys((402, 404, 407, 413, 502, 503, 504, 529), ()),
    401: ("out-of-credit",),
    429: ("prompt-truncated", "rate-limited", "out-of-credit"),
    500: ("prompt-truncated",),
}
_QUOTE_CHARS = 10


def diagnose(said: str, sent: str, status: int = 0) -> FailureKind:
    """What an engine's error points to. Its words count for nothing where they only quote what was `sent`."""
    symptoms = [(kind, words) for kind, words in _PLAIN_WORDS if status not in _ALSO or kind in _ALSO[status]]
    for kind, words in symptoms if status else (*symptoms, *_HINTS):
        if any(not _is_quoted(found, sent) for found in re.finditer(words, said, re.IGNORECASE)):
            return kind
    return _STATUSES.get(status, "crashed")


def _is_quoted(found: re.Match[str], sent: str) -> bool:
    start, end = found.span()
    around = found.string[max(0, start - _QUOTE_CHARS) : end], found.string[start : end + _QUOTE_CHARS]
    return any(len(words) == end - start + _QUOTE_CHARS and words in sent for words in around)
