"""Wine's file events miss the subfolders that were there before the watch began, so there the daemon polls instead.

scripts/test-wine.sh has each `harnessd run` import this first.
"""

from functools import partial

import watchdog.observers
from watchdog.observers.polling import PollingObserver

watchdog.observers.Observer = partial(PollingObserver, timeout=0.2)
