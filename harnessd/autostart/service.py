"""One root's service, whichever manager runs it."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from harnessd.autostart.launch import (
    Launch,
    Platform,
    Record,
    all_records,
    native_platform,
    read_record,
    record_file,
    write_record,
)
from harnessd.autostart.launchd import Launchd
from harnessd.autostart.manager import Manager
from harnessd.autostart.supervised import failure_file, last_failure
from harnessd.autostart.systemd import Systemd
from harnessd.autostart.windows import TaskScheduler
from harnessd.config.file import Flags, config_file
from harnessd.config.load import load_config
from harnessd.config.paths import real_path
from harnessd.config.places import Places, private_folder, root_at
from harnessd.control.client import NoDaemonError, call, stop_daemon
from harnessd.errors import ConfigError, HarnessError
from harnessd.system.durable import write_whole

MANAGERS: dict[Platform, type[Manager]] = {kind.platform: kind for kind in (Systemd, Launchd, TaskScheduler)}
ANSWER_SECONDS = 60.0
Report = dict[str, Any]


class Service:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.places = Places(root)
        self.manager = MANAGERS[native_platform()](self.places)

    @property
    def is_installed(self) -> bool:
        return self.manager.file.exists()

    @property
    def record(self) -> Record | None:
        return read_record(self.places)

    def install(self, launch: Launch, kept: dict[str, str]) -> None:
        """Once more restarts it, with what this shell and this version would record."""
        manager, definition = self.manager, self.manager.encode(launch)
        if self.is_installed:
            manager.stop()
        write_record(self.places, Record(launch, kept))
        private_folder(manager.file.parent)
        # Before registering, as Task Scheduler may start a task at once.
        self._stop_and_forget_failure()
        write_whole(manager.file, definition, 0o644)
        manager.register()
        self._start()

    def start(self) -> None:
        if not self.is_installed:
            raise HarnessError(f"No service is installed for {self.root}.", "Run `harnessd service install`.")
        if not _is_a_service(self.daemon_status()):
            self._stop_and_forget_failure()
            self._start()

    def stop(self) -> None:
        if self.is_installed:
            self.manager.stop()

    def uninstall(self) -> bool:
        """Returns whether there was a service. Notes, configuration and logs stay."""
        was_there = self.is_installed or record_file(self.places).exists()
        if was_there:
            self.manager.stop()
            self.manager.unregister()
            record_file(self.places).unlink(missing_ok=True)
            failure_file(self.places).unlink(missing_ok=True)
        return was_there

    def report(self) -> Report:
        status, record = self.daemon_status(), self.record
        is_running = _is_a_service(status)
        return {
            "root": str(self.root),
            "platform": self.manager.platform,
            "name": self.manager.name,
            "file": str(self.manager.file),
            "installed": self.is_installed,
            "enabled": self.is_installed and self.manager.starts_at_login(),
            "running": is_running,
            "daemon": {key: status["daemon"][key] for key in ("pid", "state")} if status else None,
            "problem": self._problem_while_running(status, record) if status and is_running else self._why_down(record),
            "other_roots": [other.launch.root for other in all_records() if real_path(other.launch.root) != self.root],
        }

    def environment(self) -> dict[str, str] | None:
        """The variables that the service starts with; None when there is no service."""
        record = self.record
        if record is None or not self.is_installed:
            return None
        return self.manager.base_environment() | record.launch.environment | record.kept

    def daemon_status(self) -> Report | None:
        with suppress(NoDaemonError):
            status: Report = call(self.places.endpoint_file, "status", timeout=5)
            return status
        return None

    def _stop_and_forget_failure(self) -> None:
        stop_daemon(self.places)
        failure_file(self.places).unlink(missing_ok=True)

    def _start(self) -> None:
        try:
            self.manager.start()
            self._await_answer()
        except HarnessError as error:
            cause = self._why_down(self.record) or str(error)
            raise HarnessError("The service is installed, but has not started.", cause) from None

    def _await_answer(self) -> None:
        """Every manager but systemd reports success before the daemon has run a line."""
        deadline = time.monotonic() + ANSWER_SECONDS
        while not (status := self.daemon_status()) or status["daemon"]["state"] == "starting":
            is_late = time.monotonic() > deadline
            if status and is_late:
                return
            if is_late or last_failure(self.places):
                raise HarnessError("The service does not answer.", "See `harnessd logs`, and `harnessd doctor`.")
            time.sleep(0.1)

    def _why_down(self, record: Record | None) -> str | None:
        if record and not os.path.exists(record.launch.python):
            return f"Its Python, {record.launch.python}, is gone. Run `harnessd service install` again."
        return last_failure(self.places)

    def _problem_while_running(self, status: Report, record: Record | None) -> str | None:
        state = status["daemon"]["state"]
        # The terminal's access does not carry over to an agent, which is refused, or waits behind a prompt.
        if self.manager.platform == "launchd" and record and state in ("starting", "root-missing"):
            with suppress(OSError):
                if os.listdir(self.root):
                    return (
                        f"This terminal can read {self.root}, and the service has not been able to. Answer the prompt "
                        "of macOS if there is one; or in System Settings, Privacy & Security, Full Disk Access, add "
                        f"{os.path.realpath(record.launch.python)}, then run `harnessd service install` again."
                    )
        serious = (each["detail"] for each in status["warnings"] if each["code"] in ("root-missing", "bad-config"))
        return next(serious, None)


def _is_a_service(status: Report | None) -> bool:
    return status is not None and status["daemon"].get("service") is not None


def describe(report: Report) -> str:
    root, daemon = report["root"], report["daemon"]
    if not report["installed"]:
        text = f"No service is installed for {root}."
    else:
        now = f"is running ({daemon['state']}, pid {daemon['pid']})" if report["running"] else "is stopped"
        text = f"The service for {root} {now}. It {'starts' if report['enabled'] else 'does not start'} at login."
    is_by_hand = daemon and not (report["installed"] and report["running"])
    return f"{text} A daemon that was started by hand is running (pid {daemon['pid']})." if is_by_hand else text


def service_for(flags: Flags) -> Service:
    """A configuration that no longer loads must not keep a service from being examined, stopped or removed."""
    try:
        return Service(load_config(flags).root)
    except ConfigError:
        if named := flags.root or os.environ.get("HARNESSD_ROOT"):
            return Service(root_at(os.path.expanduser(named)))
        file, is_named = config_file(flags)
        files = (str(file),) if is_named else (str(file), None)
        roots = [record.launch.root for record in all_records() if record.launch.config in files]
        if len(roots) != 1:
            raise
        return Service(root_at(roots[0]))
