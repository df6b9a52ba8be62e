"""Runs inside the worker: forwards its progress to the hook, and terminates it if it hangs.

A backtracking regular expression blocks all other Python threads, but a signal handler can interrupt it.
So the time spent in `fix_pattern` is sampled on a timer signal. Windows has no such signal, and gets only
the limit on the worker's lifetime.
"""

import faulthandler
import os
import signal
import sys
import threading
import time
from types import FrameType
from typing import Self

from jitrisk.concurrency.forks import IDLE_THREAD_NAME
from jitrisk.errors import JitriskError
from jitrisk.progress import ProgressCallback, Stage
from jitrisk.storage import temp_directories

GRACE_PERIOD_SECONDS = 120
"""How long the worker may run after the hook has stopped waiting, to warm the cache."""
_TICK_SECONDS = 0.1
_TICKS_PER_HEARTBEAT = 10
_MAX_FIX_PATTERN_TICKS = 15
"""A `fix_pattern` that does not backtrack matches a whole history in less than one tick."""
_HEARTBEAT_TIMEOUT_SECONDS = 15
"""After the hook has stopped waiting, the worker is terminated if no tick is handled for this long."""
_MAX_UNRESPONSIVE_SECONDS = 1800
"""The same limit while the hook waits. Windows has no ticks, so there it limits the worker's lifetime."""


class Watchdog:
    """A context manager for the main thread. `send_stage` is called when the worker's stage changes."""

    def __init__(self, send_stage: ProgressCallback) -> None:
        self.is_hook_waiting = True
        self._send_stage = send_stage
        self._last_sent_stage = Stage.STARTING
        self._is_matching = False
        self._tick_count = 0
        self._matching_tick_count = 0

    def __enter__(self) -> Self:
        threading.Thread(target=self._terminate_after_hook_exits, name=IDLE_THREAD_NAME, daemon=True).start()
        # faulthandler's timer is written in C, so it fires even when no Python code can run.
        faulthandler.dump_traceback_later(_MAX_UNRESPONSIVE_SECONDS, exit=True)
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, self._handle_tick)
            signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
        return self

    def __exit__(self, *_: object) -> None:
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_REAL, 0)

    def set_stage(self, stage: Stage) -> None:
        """Record that `stage` has begun. This is the worker's `ProgressCallback`."""
        self._is_matching = stage is Stage.MATCHING_FIX_PATTERN
        # Matching begins once per commit, so it is sent only when a tick finds it in progress.
        if not self._is_matching:
            self._send_if_changed(stage)

    def _send_if_changed(self, stage: Stage) -> None:
        if stage is not self._last_sent_stage:
            self._last_sent_stage = stage
            self._send_stage(stage)

    def _terminate_after_hook_exits(self) -> None:
        # The hook holds the worker's stdin open until it exits, and writes nothing after the request.
        os.read(sys.stdin.fileno(), 1)
        self.is_hook_waiting = False
        time.sleep(GRACE_PERIOD_SECONDS)
        _terminate_worker()

    def _handle_tick(self, _signal_number: int, _frame: FrameType | None) -> None:
        if self._tick_count % _TICKS_PER_HEARTBEAT == 0:
            timeout = _MAX_UNRESPONSIVE_SECONDS if self.is_hook_waiting else _HEARTBEAT_TIMEOUT_SECONDS
            faulthandler.dump_traceback_later(timeout, exit=True)
        self._tick_count += 1
        if not self._is_matching:
            return
        self._send_if_changed(Stage.MATCHING_FIX_PATTERN)
        self._matching_tick_count += 1
        if self._matching_tick_count >= _MAX_FIX_PATTERN_TICKS:
            self._is_matching = False  # Otherwise the next tick would raise again, in the error handler.
            raise JitriskError(
                "fix_pattern takes seconds on these commit messages. "
                "Simplify it in .jitrisk.yml: a nested quantifier, as in (a+)+, is the usual cause."
            )


def _terminate_worker() -> None:
    temp_directories.remove_all_directories()
    # The hook starts the worker as a process group leader, so this also kills any hung git process.
    if hasattr(os, "killpg") and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(2)
