"""The doctor's look at the service, and at the daemon that answers."""

from collections.abc import Iterator

from harnessd import __version__
from harnessd.autostart.service import Report, Service, describe
from harnessd.config.load import Config
from harnessd.errors import HarnessError
from harnessd.operations.doctor.diagnosis import Diagnosis, failed

_INSTALL = "Run `harnessd service install`"


def examine_service(service: Service, config: Config) -> Iterator[Diagnosis]:
    try:
        report = service.report()
    except HarnessError as error:
        yield failed("service", error, f"{_INSTALL} again.")
        return
    detail, record = describe(report), service.record
    if report["problem"]:
        remedy = report["problem"] + ("" if report["running"] else " Then run `harnessd service start`.")
        yield Diagnosis("service", "failed", detail, remedy)
    elif not report["installed"]:
        yield Diagnosis("service", "warning", detail, f"{_INSTALL} to have drafts filed from each login on.")
    elif not report["running"]:
        yield Diagnosis("service", "warning", detail, "Run `harnessd service start`.")
    elif not report["enabled"]:
        yield Diagnosis("service", "warning", detail, f"{_INSTALL} again.")
    else:
        yield Diagnosis("service", "ok", detail)
    if record and record.launch.config not in (None, str(config.file)):
        detail = f"The service reads {record.launch.config}, not the file that was checked here."
        yield Diagnosis("service", "warning", detail, f"Name that file with --config. Or: {_INSTALL.lower()} again.")
    if status := service.daemon_status():
        yield from _daemon(status)


def _daemon(status: Report) -> Iterator[Diagnosis]:
    if (version := status["daemon"]["version"]) != __version__:
        detail = f"The daemon is version {version}, and this command is {__version__}."
        yield Diagnosis("daemon", "warning", detail, f"{_INSTALL} again, or restart `harnessd run`.")
    if status["daemon"]["state"] == "paused":
        yield Diagnosis("daemon", "warning", "The daemon is paused.", "Run `harnessd resume`.")
    for warning in status["warnings"]:
        if warning["code"] == "not-watching":
            yield Diagnosis("watch", "warning", "The daemon does not get every file event.", warning["detail"])
