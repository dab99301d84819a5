"""The entry point. No traceback gets past it."""

import errno
import gc
import os
import sys
from contextlib import suppress

from harnessd.cli.output import complain, prepare_streams
from harnessd.errors import Exit, HarnessError, cause_of

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    # Python's default has it look for garbage some hundred times while the modules load.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    prepare_streams()
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
    except HarnessError as error:
        complain(str(error))
        code = error.exit_code
    except KeyboardInterrupt:
        code = _INTERRUPTED
    except OSError as error:
        code = _after(error)
    except Exception as error:
        if os.environ.get("HARNESSD_DEBUG"):
            raise
        complain(f"Internal error ({cause_of(error)}). No text is lost. HARNESSD_DEBUG=1 shows where, for a report.")
        code = Exit.FAILED
    sys.exit(int(code))


def _after(error: OSError) -> int:
    is_windows_pipe = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    if not (isinstance(error, BrokenPipeError) or is_windows_pipe):
        complain(f"{error.filename or 'A file'} cannot be used: {cause_of(error)}.")
        return Exit.FAILED
    # The reader has gone, as `head` does. Python would complain when it flushes on exit.
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return Exit.OK


def _run(words: list[str]) -> int:
    from harnessd.config.file import Flags
    from harnessd.system.readiness import SERVICE_MANAGERS

    # Loading click would double the cost of a jotting or a status, and the daemon would keep it for months.
    if words[:1] in (["status"], ["run"], ["jot"]) and (read := _plain_options(words[1:])) is not None:
        command, (options, text) = words[0], read
        flags, service = Flags(options.get("--config"), options.get("--root")), options.get("--service")
        if command == "status" and not text and service is None:
            from harnessd.cli.status_text import show_status

            return show_status(flags, as_json="--json" in options)
        if command == "run" and not text and service in (None, *SERVICE_MANAGERS):
            from harnessd.cli.run import run

            run(flags, service)
            return Exit.OK
        if command == "jot" and text and service is None:
            from harnessd.cli.jot import jot_through_daemon

            if jot_through_daemon(flags, " ".join(text), as_json="--json" in options):
                return Exit.OK
    from harnessd.cli.group import run_command

    return run_command(words)


def _plain_options(words: list[str]) -> tuple[dict[str, str], list[str]] | None:
    """The options and the other words. None for whatever only click can read."""
    options, text, rest = {}, [], iter(words)
    for word in rest:
        if not word.startswith("-"):
            text.append(word)
            continue
        value = "" if word == "--json" else next(rest, None) if word in ("--config", "--root", "--service") else None
        if value is None:
            return None
        options[word] = value
    return options, text
