"""What the adapters of agent programs share: a call's files, its run, and the reading of a failure."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from harnessd.engines.adapters.child import environment, located, run_engine, scratch_folder, steady_empty_folder
from harnessd.engines.contract import EngineError, Setup, Spent
from harnessd.engines.discovery import program_of
from harnessd.engines.failures import FailureKind, diagnose
from harnessd.plan.question import Question
from harnessd.system.process import Finished

_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")
_STATUS = re.compile(r"(?:^|\bHTTP |\bstatus:? )([45]\d\d)\b")
# By program and modification time: these programs take seconds to print their version.
_versions: dict[tuple[str, int], str] = {}


class Call:
    """One call of an agent. All it needs or leaves is in `folder`, which goes when the call ends."""

    def __init__(self, setup: Setup, folder: Path, cwd: Path | None = None) -> None:
        self.setup = setup
        self.folder = folder
        self.cwd = cwd or self.subfolder("empty")

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def file(self, name: str, text: str) -> str:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return str(path)

    def home_with_login(self, theirs: Path, names: Sequence[str]) -> Path:
        """The files are linked, not copied: a token that is refreshed in a copy is lost to the user."""
        home = self.subfolder("home")
        for name in names:
            # Where links are not allowed the agent finds no login, and says so.
            with suppress(OSError):
                (home / name).symlink_to((theirs / name).resolve(strict=True))
        return home

    def environment(self, recipe: Mapping[str, str]) -> dict[str, str]:
        temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.subfolder("tmp")))
        ours = {name: text for name, text in recipe.items() if Path(text).is_relative_to(self.folder)}
        # `env` may say where the user's own files are, but an agent must not be sent to keep the prompt there.
        return environment(self.setup, {**temporary, **recipe}) | ours

    @property
    def program(self) -> str:
        return located(self.setup, program_of(self.setup.settings) or "", environment(self.setup))

    def run(self, arguments: Sequence[str], recipe: Mapping[str, str], stdin: str = "") -> Finished:
        command = [self.program, *arguments]
        return run_engine(self.setup, command, stdin=stdin, cwd=self.cwd, env=self.environment(recipe))

    def require_version(self, tested: str, recipe: Mapping[str, str]) -> None:
        """For agents whose tools can only be switched off one by one, so that a new release may bring more."""
        if self.setup.settings.allow_untested_version:
            return
        installed = (self.program, os.stat(self.program).st_mtime_ns)
        if _versions.get(installed) != tested:
            finished = self.run(["--version"], recipe)
            found = _VERSION.search(finished.stdout.decode("utf-8", "replace")) if finished.succeeded else None
            _versions[installed] = found[0] if found else "an unknown one"
        if _versions[installed] != tested:
            raise EngineError(self.setup.name, "untested-version", f"{_versions[installed]}, not {tested}")


@contextmanager
def agent_call(setup: Setup) -> Iterator[Call]:
    with scratch_folder() as folder:
        yield Call(setup, folder, steady_empty_folder())


def option(flag: str, value: str | None) -> list[str]:
    return [flag, value] if value else []


def inherited(*names: str) -> dict[str, str]:
    """Variables that tell an agent where its login is. They hold paths, never keys."""
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def failure(
    setup: Setup,
    question: Question,
    finished: Finished,
    spent: Spent,
    said: str,
    *,
    status: int = 0,
    kind: FailureKind | None = None,
) -> EngineError:
    """Why a run gave no complete answer. Stdout is never searched for symptoms: it may echo the note."""
    said = said or finished.stderr.decode("utf-8", "replace")
    if not status and (named := _STATUS.search(said[:200])):
        status = int(named[1])
    kind = kind or diagnose(said, question.message, status)
    if kind == "crashed" and finished.succeeded and not said.strip():
        return EngineError(setup.name, "bad-output", "it did not report a finished answer", spent=spent)
    fact = f"HTTP {status}" if status else f"exit code {finished.exit_code}" if finished.exit_code else ""
    return EngineError(setup.name, kind, fact, said=said, spent=spent)
