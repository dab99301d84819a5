"""Running an engine as a child process: an empty folder, an allow-listed environment, a deadline."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from harnessd.engines.contract import EngineError, FailureKind, Setup
from harnessd.errors import cause_of
from harnessd.system.process import Finished, find_program, run
from harnessd.system.sandbox import hiding

# Set in every engine, so that one which calls harnessd cannot start a pass.
INSIDE_ENGINE = "HARNESSD_INSIDE_ENGINE"

# No API key is here: one that happens to be exported would move a subscriber to metered billing.
_ALLOWED = re.compile(
    r"PATH|HOME|USER|LOGNAME|USERNAME|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP"
    r"|(?:HTTPS?|ALL|NO)_PROXY|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERPROFILE|HOMEDRIVE|HOMEPATH|(?:LOCAL)?APPDATA"
    r"|PROGRAM(?:DATA|FILES|FILES\(X86\)|W6432)|PROCESSOR_ARCHITECTURE|__CF_USER_TEXT_ENCODING",
    re.IGNORECASE,
)
_SYMPTOMS: tuple[tuple[FailureKind, str], ...] = (
    ("rate-limited", r"\b429\b|rate.?limit|too many requests|usage limit|quota"),
    (
        "logged-out",
        r"\b40[13]\b|unauthori[sz]ed|(?:not|please|to) (?:log|sign)(?:ged|ed)?.?in|/login|api.?key|authenticat",
    ),
    ("prompt-truncated", r"context.(?:length|window|size)|(?:prompt|input) (?:is )?too (?:long|large)"),
    ("offline", r"connection.(?:error|refused|failed)|econnrefused|enotfound|unreachable|(?:unable to|cannot) connect"),
)


def environment(setup: Setup, recipe: Mapping[str, str] | None = None) -> dict[str, str]:
    """What the engine sees: the allow-list, `pass_env`, its kind's own variables, then `env`."""
    settings = setup.settings
    kept = {name: text for name, text in os.environ.items() if _ALLOWED.fullmatch(name) or name in settings.pass_env}
    return {**kept, **(recipe or {}), **settings.env, INSIDE_ENGINE: "1"}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder, removed with whatever the engine left in it."""
    with tempfile.TemporaryDirectory(prefix="harnessd-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def confined(setup: Setup, command: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The command with its program resolved, behind the sandbox where there is one."""
    try:
        program = find_program(command[0], env.get("PATH"))
    except (OSError, ValueError):
        raise EngineError(setup.name, "not-installed", f"no program '{command[0]}' was found") from None
    return [*(hiding(setup.hidden) if setup.settings.sandbox else ()), program, *command[1:]]


def run_engine(setup: Setup, command: Sequence[str], *, stdin: str, cwd: Path, env: Mapping[str, str]) -> Finished:
    """Returns only a run that ended by itself, whatever its exit code."""
    timeout = setup.settings.timeout_seconds
    try:
        finished = run(
            confined(setup, command, env),
            stdin=stdin.encode(),
            cwd=cwd,
            env=env,
            timeout_seconds=timeout,
            cancel=setup.cancel,
        )
    except (OSError, ValueError) as error:
        raise EngineError(setup.name, "not-installed", cause_of(error)) from None
    if finished.ending == "timeout":
        raise EngineError(setup.name, "timeout", f"{timeout:g} s", said=last_words(finished))
    if finished.ending == "too-much-output":
        raise EngineError(setup.name, "bad-output", "over 8 MiB of output")
    if finished.ending == "cancelled":
        raise EngineError(setup.name, "cancelled")
    return finished


def output_of(setup: Setup, finished: Finished) -> str:
    try:
        return finished.stdout.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise EngineError(setup.name, "bad-output", "its output is not UTF-8") from None


def last_words(finished: Finished) -> str:
    return (finished.stderr.strip() or finished.stdout[-2000:]).decode("utf-8", "replace")


def diagnose(message: str) -> FailureKind:
    """What an engine's error message points to."""
    return next((kind for kind, symptom in _SYMPTOMS if re.search(symptom, message, re.IGNORECASE)), "crashed")
