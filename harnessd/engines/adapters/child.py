"""Running an engine as a child process: an empty folder, an allow-listed environment, a deadline."""

import errno
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from harnessd.engines.contract import EngineError, Setup
from harnessd.engines.nesting import INSIDE_ENGINE
from harnessd.errors import cause_of
from harnessd.system.process import Finished, find_program, run
from harnessd.system.sandbox import hiding

_LINE_TOO_LONG = 206
# The program is there and will not run. The supervisor, bubblewrap and a `#!/usr/bin/env` line each say so their way.
_CANNOT_START = re.compile(
    rb"(?:cannot be started|bwrap: execvp .+|(?:/usr/bin/)?env: .+)"
    rb": (No such file or directory|Permission denied|Exec format error)\s*"
)

# No API key is here: one that happens to be exported would move a subscriber to metered billing.
_ALLOWED = re.compile(
    r"PATH|HOME|USER|LOGNAME|USERNAME|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP"
    r"|(?:HTTPS?|ALL|NO)_PROXY|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERPROFILE|HOMEDRIVE|HOMEPATH|(?:LOCAL)?APPDATA"
    r"|PROGRAM(?:DATA|FILES|FILES\(X86\)|W6432)|PROCESSOR_ARCHITECTURE|__CF_USER_TEXT_ENCODING",
    re.IGNORECASE,
)
_PROXY = re.compile(r"(?:HTTPS?|ALL)_PROXY", re.IGNORECASE)
# A login that is kept in a variable, and is no metered key.
_SUBSCRIPTIONS = {"claude": ("CLAUDE_CODE_OAUTH_TOKEN",)}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder, removed with whatever the engine left in it."""
    base = _own_base()
    if base is not None:
        _remove_abandoned(base)
    with tempfile.TemporaryDirectory(prefix=f"harnessd-{os.getpid()}-", dir=base, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def steady_empty_folder() -> Path | None:
    """Agents put their working directory in the prompt, so a new one for each call would defeat its caching."""
    base = _own_base()
    if base is not None:
        with suppress(OSError):
            (base / "empty").mkdir(exist_ok=True)
            if not os.listdir(base / "empty"):
                return base / "empty"
    return None


def _own_base() -> Path | None:
    """None when someone else holds the name, which can be guessed."""
    if sys.platform == "win32":
        base = Path(tempfile.gettempdir(), "harnessd-engines")
    else:
        base = Path(tempfile.gettempdir(), f"harnessd-engines-{os.getuid()}")
    try:
        base.mkdir(mode=0o700, exist_ok=True)
        found = base.lstat()
    except OSError:
        return None
    if sys.platform != "win32" and (found.st_uid != os.getuid() or found.st_mode & 0o077):
        return None
    return base if stat.S_ISDIR(found.st_mode) else None


def _remove_abandoned(base: Path) -> None:
    """A process that was killed during a call left its folder, which may hold the prompt."""
    for folder in base.glob("harnessd-*"):
        owner = re.match(r"harnessd-(\d{1,9})-", folder.name)
        if owner and int(owner[1]) != os.getpid():
            import psutil

            if not psutil.pid_exists(int(owner[1])):
                shutil.rmtree(folder, ignore_errors=True)


def environment(setup: Setup, recipe: Mapping[str, str] | None = None) -> dict[str, str]:
    """What the engine sees: the allow-list, `pass_env`, its kind's own variables, then `env`."""
    settings = setup.settings
    kept = {name: text for name, text in os.environ.items() if _ALLOWED.fullmatch(name)}
    named = (*settings.pass_env, *_SUBSCRIPTIONS.get(settings.kind, ()))
    if settings.privacy == "local" and not any(map(_PROXY.fullmatch, (*named, *settings.env))):
        # The star also overrules a proxy from the agent's own settings, or the system's.
        kept = {name: text for name, text in kept.items() if not _PROXY.fullmatch(name)}
        kept |= dict.fromkeys(("NO_PROXY",) if os.name == "nt" else ("NO_PROXY", "no_proxy"), "*")
    kept |= {name: text for name, text in os.environ.items() if name in named}
    return {**kept, **(recipe or {}), **settings.env, INSIDE_ENGINE: "1"}


def located(setup: Setup, program: str, env: Mapping[str, str]) -> str:
    try:
        return find_program(program, env.get("PATH"))
    except (OSError, ValueError):
        raise EngineError(setup.name, "not-installed", f"no program '{program}' was found") from None


def confined(setup: Setup, command: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The command with its program resolved, behind the sandbox where there is one."""
    program = located(setup, command[0], env)
    sandbox = hiding(setup.hidden) if setup.settings.sandbox else []
    if sandbox and any(Path(program).resolve().is_relative_to(folder.resolve()) for folder in setup.hidden):
        fact = "it lies in a folder that is hidden from engines: move it, or set sandbox = false"
        raise EngineError(setup.name, "not-installed", fact)
    return [*sandbox, program, *command[1:]]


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
        if getattr(error, "errno", None) == errno.E2BIG or getattr(error, "winerror", None) == _LINE_TOO_LONG:
            raise EngineError(setup.name, "prompt-truncated", "too long for a command line") from None
        raise EngineError(setup.name, "not-installed", cause_of(error)) from None
    refuse_unstarted(setup, finished.exit_code, finished.stderr)
    if finished.ending == "timeout":
        raise EngineError(setup.name, "timeout", f"{timeout:g} s", said=last_words(finished))
    if finished.ending == "too-much-output":
        raise EngineError(setup.name, "bad-output", "over 8 MiB of output")
    if finished.ending == "cancelled":
        raise EngineError(setup.name, "cancelled")
    return finished


def refuse_unstarted(setup: Setup, exit_code: int, stderr: bytes) -> None:
    if exit_code and (cause := _CANNOT_START.fullmatch(stderr)):
        fact = f"it or its interpreter: {cause[1].decode()}"
        raise EngineError(setup.name, "not-installed", fact, said=stderr.decode("utf-8", "replace"))


def decoded(setup: Setup, output: bytes) -> str:
    try:
        return output.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise EngineError(setup.name, "bad-output", "its output is not UTF-8") from None


def last_words(finished: Finished) -> str:
    return (finished.stderr.strip() or finished.stdout[-2000:]).decode("utf-8", "replace")
