"""Runs the hook: within its time limit, or until the gate is evaluated if one is set.

The main thread does nothing that can be slow. A worker process does the ranking, so the push can continue
after a timeout, whether git, Python or the cache caused it.
"""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
lazy import pickle
lazy import queue

from jitrisk.errors import JitriskError
from jitrisk.git.repo import Repo
from jitrisk.integrations.hook.protocol import WorkerRequest, WorkerResponse, build_failure
from jitrisk.integrations.hook.push import Push, has_changes
from jitrisk.integrations.hook.worker_process import EntryPoint, WorkerProcess, start_worker
from jitrisk.progress import Stage
from jitrisk.reporters.console import Console
from jitrisk.settings import Settings
from jitrisk.text import sanitize_line
lazy from jitrisk.integrations.hook.gate_detection import is_gate_set, read_work_tree_config

_PRECHECK_TIMEOUT_SECONDS = 0.25
_SEND_TIMEOUT_SECONDS = 0.25
_PROGRESS_INTERVAL_SECONDS = 10
UNEVALUATED_GATE_CAUSE = "a gate is set and cannot be evaluated"


def check_push(push: Push, run_worker: EntryPoint) -> bool:
    """Rank `push` in a process that calls `run_worker`, and print its report.

    Return whether the gate blocks the push.
    """
    start_time = time.monotonic()
    if not push.updates:
        return False
    worker = start_worker(run_worker)  # Its start-up overlaps with the precheck, which needs a thread.
    if _is_already_pushed(push):
        worker.kill()
        return False
    failed_gate = None
    has_gate = has_failure = False
    printed_warnings = set()
    for response in _iter_responses(push, worker, start_time):
        print(response.report, end="", flush=True)
        for warning in response.warnings:
            if warning not in printed_warnings:
                printed_warnings.add(warning)
                print(f"jitrisk: {sanitize_line(warning)}", file=sys.stderr)
        failed_gate = failed_gate or response.failed_gate
        has_gate |= response.has_gate
        has_failure |= response.is_failure
    if failed_gate:
        print_stop_message(f"fail_on is {failed_gate}")
        return True
    if has_failure and (has_gate or is_gate_set(push)):
        print_stop_message(UNEVALUATED_GATE_CAUSE)
        return True
    return False


def print_stop_message(cause: str) -> None:
    print(f"jitrisk: push stopped, because {cause}.", file=sys.stderr)
    print("To go ahead anyway: JITRISK_SKIP=1 git push", file=sys.stderr)


def _is_already_pushed(push: Push) -> bool:
    """Return whether a quick precheck shows that `push` has nothing to rank.

    On an error or a timeout, return False. The worker repeats the check.
    """
    already_pushed = threading.Event()

    def run_precheck() -> None:
        with suppress(Exception), Repo() as repo:
            if not has_changes(repo, push):
                already_pushed.set()

    thread = threading.Thread(target=run_precheck, daemon=True)
    thread.start()
    thread.join(_PRECHECK_TIMEOUT_SECONDS)
    return already_pushed.is_set()


def _iter_responses(push: Push, worker: WorkerProcess, start_time: float) -> Iterator[WorkerResponse]:
    """Send `push` to `worker`, and yield its responses. A timeout or a crash yields a final warning.

    The time limit counts from `start_time`, a value of `time.monotonic()`. If a gate is set and has not failed
    yet, the time limit only starts the progress messages.
    """
    time_limit = _read_time_limit()
    deadline = start_time + time_limit
    console = Console(sys.stdout)
    wall_clock_deadline = time.time() + deadline - time.monotonic()
    request = pickle.dumps(WorkerRequest(push, console, wall_clock_deadline))
    responses: queue.SimpleQueue[WorkerResponse | None] = queue.SimpleQueue()
    request_sent = threading.Event()

    def exchange_messages() -> None:
        assert worker.stdin and worker.stdout
        try:
            # The pipe stays open, because the worker takes its end to mean that the hook has stopped waiting.
            worker.stdin.write(request)
            worker.stdin.flush()
            request_sent.set()
            while response := pickle.load(worker.stdout):
                responses.put(response)
        except Exception:
            cause = f"the worker process exited with status {worker.wait()}. Run `jitrisk` to see why."
            responses.put(build_failure(f"this push is not ranked: {cause}"))
        responses.put(None)

    threading.Thread(target=exchange_messages, daemon=True).start()
    # Even if the deadline has passed, the worker needs the request in order to warm the cache.
    request_sent.wait(_SEND_TIMEOUT_SECONDS)
    stage = Stage.STARTING
    has_gate = has_failed_gate = False
    while True:
        try:
            response = responses.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            if has_failed_gate:
                return
            if not (has_gate := has_gate or is_gate_set(push)):
                message = f"not ranked within the time limit of {time_limit:g} s: it was still {stage}."
                yield WorkerResponse(warnings=(f"{message} Run `jitrisk` to rank without a limit.",))
                return
            # The hook script holds stderr back until the end, so progress must be a part of the report.
            elapsed_seconds = time.monotonic() - start_time
            yield WorkerResponse(
                f"jitrisk: waiting for the gate: still {stage} after {elapsed_seconds:.0f} s\n"
            )
            deadline = time.monotonic() + _PROGRESS_INTERVAL_SECONDS
            continue
        if response is None:
            return
        stage = response.stage or stage
        has_gate |= response.has_gate
        has_failed_gate |= response.failed_gate is not None
        yield response


def _read_time_limit() -> float:
    """Return `time_limit` in seconds, without running git, which may hang."""
    config_file = read_work_tree_config()
    # Import the YAML parser only if the key may be present. Removing NUL bytes handles UTF-16.
    if b"limit" in config_file.content.lower().replace(b"\0", b""):
        with suppress(JitriskError):  # The worker reports an invalid config file.
            return config_file.parse().time_limit
    return Settings().time_limit
