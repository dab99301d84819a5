"""Stand-ins for engine programs, written in Python so that they run on every platform."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

_PYTHON = (sys.executable, "-I", "-S")
_AGENT = """
import json, os, sys
arguments = sys.argv[1:]
if arguments == ["--version"]:
    open(LOG + ".versions", "a").write("x")
    sys.exit(print("agent", VERSION))
if arguments[:2] == ["debug", "models"]:
    sys.exit(print(json.dumps({"models": MODELS})))
scratch = os.path.dirname(os.environ["TMPDIR"])
paths = [os.path.join(folder, name) for folder, _, names in os.walk(scratch) for name in names]
files = {os.path.relpath(path, scratch).replace(os.sep, "/"): open(path, encoding="utf-8").read() for path in paths}
stdin = sys.stdin.buffer.read().decode()
seen = {"arguments": arguments, "env": dict(os.environ), "stdin": stdin, "files": files, "scratch": scratch}
json.dump(seen, open(LOG, "w"))
if "--usage-file" in arguments:
    json.dump(USAGE, open(arguments[arguments.index("--usage-file") + 1], "w"))
sys.stdout.buffer.write(STDOUT.encode())
sys.stderr.buffer.write(STDERR.encode())
sys.exit(EXIT_CODE)
"""


def python(code: str, *arguments: object) -> list[str]:
    return [*_PYTHON, "-c", f"import json, os, sys\n{code}", *map(str, arguments)]


def command_engine(code: str, *arguments: object, **settings: object) -> dict[str, object]:
    return {"kind": "command", "command": python(code, *arguments), **settings}


def program(folder: Path, name: str, code: str) -> Path:
    """Behind a launcher, as npm installs its programs."""
    script = folder / f"{name}-script.py"
    script.write_text(code, "utf-8")
    if sys.platform == "win32":
        launcher = folder / f"{name}.cmd"
        launcher.write_text(f'@"{sys.executable}" -I -S "{script}" %*\n', "oem")
    else:
        launcher = folder / name
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join([*_PYTHON, str(script)])} "$@"\n', "utf-8")
        launcher.chmod(0o755)
    return launcher


class FakeAgent:
    """Prints what it is told to, and records how it was called."""

    def __init__(
        self,
        folder: Path,
        kind: str,
        stdout: str | list[Any] = "",
        *,
        stderr: str = "",
        exit_code: int = 0,
        version: str = "",
        usage: object = None,
        models: object = ({"slug": "m", "apply_patch_tool_type": "freeform", "tool_mode": "code"},),
    ) -> None:
        if not isinstance(stdout, str):
            stdout = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in stdout)
        self._log = folder / "seen.json"
        script = {"LOG": str(self._log), "STDOUT": stdout, "STDERR": stderr, "EXIT_CODE": exit_code}
        script |= {"VERSION": version, "USAGE": usage, "MODELS": models}
        code = "".join(f"{name} = {value!r}\n" for name, value in script.items()) + _AGENT
        self.table: dict[str, object] = {"kind": kind, "executable": str(program(folder, kind, code))}

    @property
    def was_asked(self) -> bool:
        return self._log.exists()

    @property
    def version_checks(self) -> int:
        return len(Path(f"{self._log}.versions").read_bytes())

    @property
    def seen(self) -> dict[str, Any]:
        return json.loads(self._log.read_bytes())

    def value_of(self, flag: str) -> str:
        arguments = self.seen["arguments"]
        return arguments[arguments.index(flag) + 1]
