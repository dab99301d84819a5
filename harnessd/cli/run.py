"""Starting the daemon in this process."""

import os

from harnessd.config.file import Flags
from harnessd.config.load import load_config
from harnessd.config.places import Places, root_at
from harnessd.daemon.loop import run_daemon
from harnessd.system.readiness import SERVICE_VARIABLE


def run(flags: Flags, service: str | None) -> None:
    os.environ[SERVICE_VARIABLE] = service or ""
    if service is None:
        run_daemon(load_config(flags))
        return
    from harnessd.autostart.supervised import supervised

    # Known without the configuration, so that a bad one can be reported.
    root = root_at(os.path.expanduser(flags.root)) if flags.root else load_config(flags).root
    with supervised(Places(root), service):
        run_daemon(load_config(flags))
