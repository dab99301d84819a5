"""An engine or a hook that calls harnessd must not start another pass."""

import os

from harnessd.errors import UsageError

# Set in every engine and hook.
INSIDE_ENGINE = "HARNESSD_INSIDE_ENGINE"


def refuse_inside_engine() -> None:
    if os.environ.get(INSIDE_ENGINE):
        raise UsageError("This command cannot be run by an engine that harnessd itself started.")
