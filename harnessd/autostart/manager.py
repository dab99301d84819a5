"""What every service manager can do for one root. Each step is safe to repeat."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from harnessd.autostart.launch import Launch, Platform
from harnessd.config.places import Places
from harnessd.errors import HarnessError, cause_of
from harnessd.system.process import Finished, run

# What a manager gives a service of its own accord, as far as engines care.
_FROM_THE_SYSTEM = ("HOME", "USER", "LOGNAME", "TMPDIR")


class Manager(ABC):
    platform: ClassVar[Platform]
    program: ClassVar[str]
    # What to do when the manager's own tool refuses.
    advice: ClassVar[str]

    def __init__(self, places: Places) -> None:
        self.places = places
        self.name = f"harnessd-{places.label}"

    @property
    @abstractmethod
    def file(self) -> Path:
        """Where the definition is kept."""

    @staticmethod
    @abstractmethod
    def render(launch: Launch) -> str: ...

    def encode(self, launch: Launch) -> bytes:
        return self.render(launch).encode()

    @abstractmethod
    def require(self) -> None:
        """Raises HarnessError when this manager cannot be used here."""

    @abstractmethod
    def register(self) -> None:
        """Have the definition start at each login."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def unregister(self) -> None:
        """Also removes the definition."""

    @abstractmethod
    def starts_at_login(self) -> bool: ...

    def base_environment(self) -> dict[str, str]:
        return {key: os.environ[key] for key in _FROM_THE_SYSTEM if key in os.environ}

    def remark(self) -> str:
        """Something to know after installing."""
        return ""

    def _try(self, *words: str, timeout_seconds: float = 60) -> Finished:
        try:
            return run([self.program, *words], timeout_seconds=timeout_seconds)
        except OSError as error:
            raise HarnessError(f"{self.program} cannot be run: {cause_of(error)}.", self.advice) from None

    def _do(self, *words: str) -> None:
        if not (finished := self._try(*words)).succeeded:
            raise self._refusal(finished)

    def _refusal(self, finished: Finished) -> HarnessError:
        said = " ".join((finished.stderr or finished.stdout).decode("utf-8", "replace").split())[:400].rstrip(".")
        cause = "no answer in time" if finished.ending == "timeout" else said or f"exit code {finished.exit_code}"
        return HarnessError(f"{self.program} failed: {cause}.", self.advice)
