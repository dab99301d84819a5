"""Runs one command on POSIX, and ends all it started when it exits or its owner goes away.

Run as a script, with the standard library alone: `supervisor.py LIFELINE_FD COMMAND...`.
The owner holds the other end of the lifeline pipe, so even its `kill -9` is noticed.
"""

import os
import sys

_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_START = 126
# As on Linux and macOS. The module that names them takes 10 ms to import, so it comes once the command has started.
_SIGKILL, _SIGPIPE, _SIGXFSZ = 9, 13, 25

if sys.platform != "win32":

    def _children() -> list[int]:
        found = []
        for name in os.listdir("/proc") if sys.platform == "linux" else ():
            if name.isdigit():
                try:
                    with open(f"/proc/{name}/stat", "rb") as stat:
                        if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                            found.append(int(name))
                except (OSError, IndexError):
                    continue
        return found

    def _kill(pid: int) -> None:
        try:
            os.kill(pid, _SIGKILL)
        except OSError:
            return

    def _end_all(group: int) -> None:
        _kill(-group)
        # Those that left the group become our children as their parents die.
        try:
            while True:
                if os.waitpid(-1, os.WNOHANG)[0] == 0:
                    for orphan in _children():
                        _kill(orphan)
                    os.waitpid(-1, 0)
        except ChildProcessError:
            return

    def _main() -> int:
        import _thread

        lifeline, command = int(sys.argv[1]), sys.argv[2:]
        os.set_inheritable(lifeline, False)
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            # Python ignores these two signals, which the command must not inherit.
            child = os.posix_spawn(command[0], command, os.environ, setpgroup=0, setsigdef=(_SIGPIPE, _SIGXFSZ))
        except OSError as error:
            print(f"cannot be started: {error.strerror}", file=sys.stderr)
            return _CANNOT_START

        import signal

        def abandon(*_: object) -> None:
            _kill(-child)
            _kill(child)

        def follow_owner() -> None:
            os.read(lifeline, 1)
            abandon()

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, abandon)
        _thread.start_new_thread(follow_owner, ())
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        _end_all(child)
        return code if code >= 0 else 128 - code

    if __name__ == "__main__":
        os._exit(_main())
