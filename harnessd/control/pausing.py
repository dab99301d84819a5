"""Pausing and resuming: through the daemon or, when none runs, for the one that will start."""

import math
import time

from harnessd.config.places import Places
from harnessd.control.client import NoAnswerError, NoDaemonError, call
from harnessd.errors import HarnessError


def pause(places: Places, seconds: float | None) -> str | None:
    """Returns the daemon's state, or None if there is no daemon. With no seconds, it lasts until `resume`."""
    return _set(places, "pause", {"seconds": seconds}, math.inf if seconds is None else time.time() + seconds)


def resume(places: Places) -> str | None:
    return _set(places, "resume", {}, 0)


def tell_daemon(places: Places, method: str, params: dict[str, float | None] | None = None) -> str | None:
    """Returns the daemon's state, or None if there is no daemon. One that does not answer is a failure."""
    try:
        return str(call(places.endpoint_file, method, params)["state"])
    except NoAnswerError as error:
        raise HarnessError(error.problem, error.remedy) from None
    except NoDaemonError:
        return None


def _set(places: Places, method: str, params: dict[str, float | None], until: float) -> str | None:
    if (answer := tell_daemon(places, method, params)) is None:
        from harnessd.state.records import State

        state = State(places.state_file)
        state.pause(until)
        state.store.close()
    return answer
