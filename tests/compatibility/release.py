"""Release ec24ebd at work on a test's scratch root, and what it means for today's answer to include the release's."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.kit.harness import Harness, Result

# Committed, since a shallow clone and a source archive have no history. scripts/archive-release.sh makes it.
ARCHIVE = Path(__file__).with_name("ec24ebd.tar.xz")


class ReleaseProcess:
    """Calls the functions of inside.py."""

    def __init__(self, folder):
        self.folder = folder
        with tarfile.open(ARCHIVE) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
        command = [sys.executable, "-I", Path(__file__).with_name("inside.py"), folder]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, name, **arguments):
        print(json.dumps([name, arguments, dict(os.environ)], default=str), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


class Release:
    """The doors of a Harness, opening on the release."""

    def __init__(self, process, harness):
        # A key that the release does not know.
        harness.configure(relative_dates=None)
        self.ask, self._folder, self._harness = process.ask, process.folder, harness

    def __getattr__(self, name):
        return getattr(self._harness, name)

    def run(self, *words, **options):
        return Result(*self.ask("run", words=[*map(str, words), "--config", self.config_file], **options))

    def does(self, *words, code=0, **options):
        result = self.run(*words, **options)
        assert result.code == code, result.text
        return result

    def command(self, *words):
        start = f"import sys; sys.path.insert(0, {str(self._folder)!r}); from harnessd.cli.app import main; main()"
        return [sys.executable, "-I", "-c", start, *map(str, words), "--config", str(self.config_file)]

    def daemon(self):
        return Harness.daemon(self)


def lacks(new, old, *, values=True, path=""):
    """Where `new` falls short of `old`. It may have more keys, and more members in a list, in any order.

    Without `values`, only keys and types count, and a null stands for any type.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        absent = [f"{path}.{key} is gone" for key in old if key not in new]
        shared = (key for key in old if key in new)
        return absent + [
            each for key in shared for each in lacks(new[key], old[key], values=values, path=f"{path}.{key}")
        ]
    if isinstance(old, list) and isinstance(new, list):
        tries = ([lacks(other, member, values=values, path=f"{path}[]") for other in new] for member in old)
        return [each for found in tries for each in min(found, key=len, default=[f"{path} is empty"])]
    numbers = {type(old), type(new)} == {int, float}
    is_kept = new == old if values else old is None or type(old) is type(new) or numbers
    return [] if is_kept else [f"{path} was {old!r}, and is {new!r}"]
