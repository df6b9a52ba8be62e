"""The process that ranks a push. After the hook times out, it finishes the current ref to warm the cache."""

import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from jitrisk import config
from jitrisk.diagnostics import Uncalibrated
from jitrisk.git.repo import Repo
from jitrisk.git.target import Target, build_commit_target
from jitrisk.integrations.hook import summary
from jitrisk.integrations.hook.protocol import WorkerRequest, WorkerResponse, build_failure
from jitrisk.integrations.hook.targets import PushTargetResolver
from jitrisk.integrations.hook.watchdog import Watchdog
from jitrisk.progress import ProgressCallback, Stage
from jitrisk.ranking import messages
from jitrisk.ranking.gate_policy import GatePolicy
from jitrisk.ranking.pipeline import rank_target
from jitrisk.reporters.console import Console
from jitrisk.settings import needs_coverage
from jitrisk.storage import cache, lock

type ErrorFormatter = Callable[[Exception], str]

_MAX_LOCK_WAIT_SECONDS = 10
"""How long after the deadline a worker with a gate waits for an earlier worker, before it runs beside it."""
_stdout_lock = threading.Lock()


def main(describe_error: ErrorFormatter) -> None:
    """Read a `WorkerRequest` from stdin, and write each `WorkerResponse` to stdout."""
    request: WorkerRequest = pickle.load(sys.stdin.buffer)
    # Sending raises OSError once the hook has timed out and closed the pipe.
    with suppress(OSError), Watchdog(_send_stage) as watchdog:
        try:
            watchdog.set_stage(Stage.WAITING_FOR_GIT)
            with (
                Repo() as repo,
                lock.open_worker_lock(cache.get_cache_directory(repo.common_dir)) as try_acquire_lock,
            ):
                while not try_acquire_lock():
                    watchdog.set_stage(Stage.WAITING_FOR_LOCK)
                    if not watchdog.is_hook_waiting:  # The worker that holds the lock warms the cache.
                        return
                    if time.time() > request.deadline + _MAX_LOCK_WAIT_SECONDS:
                        break
                for response in _rank_push(repo, request, watchdog, describe_error):
                    _send_response(response)
        except Exception as error:
            _send_response(build_failure(f"this push is not ranked: {describe_error(error)}"))
        _send_response(None)


def _rank_push(
    repo: Repo, request: WorkerRequest, watchdog: Watchdog, describe_error: ErrorFormatter
) -> Iterator[WorkerResponse]:
    """Yield a response for each ref that has new commits. An error in one ref does not affect the others."""
    on_progress = watchdog.set_stage
    on_progress(Stage.WAITING_FOR_GIT)
    resolver = PushTargetResolver(repo, request.push)
    has_ranked = False
    for update in resolver.iter_new_updates():
        try:
            on_progress(Stage.FINDING_BASE)
            if target := resolver.resolve_target(update):
                has_ranked = True
                policy = GatePolicy(repo, target, is_push=True)
                if policy.has_committed_gate:
                    yield WorkerResponse(has_gate=True)
                yield _rank_ref(repo, target, policy, request.console, on_progress)
        except Exception as error:
            ref_name = update.remote_ref.removeprefix("refs/heads/")
            yield build_failure(f"{ref_name} is not ranked: {describe_error(error)}")
    if not has_ranked and not watchdog.is_hook_waiting:
        # The push completed before this check, so its commits are no longer new. Rank one to warm the cache.
        target = build_commit_target(repo, request.push.updates[0].new_id, "the push")
        rank_target(repo, target, config.load_settings(repo), on_progress=on_progress)


def _rank_ref(
    repo: Repo, target: Target, policy: GatePolicy, console: Console, on_progress: ProgressCallback
) -> WorkerResponse:
    settings = config.load_settings(repo)
    ranking = rank_target(repo, target, settings, on_progress=on_progress)
    decision = policy.evaluate(ranking, settings, on_progress)
    result = decision.result
    report = summary.render_summary(ranking, console, result.blocking_files)
    if ranking.has_nothing_new and not result.exit_status:
        return WorkerResponse(report)
    warnings = [
        f"warning: {messages.format_diagnostic(diagnostic)}"
        for diagnostic in result.filter_unreported(ranking.diagnostics)
        if not isinstance(diagnostic, Uncalibrated)  # The summary already reports this one.
    ]
    # The report shows the cause, unless it comes from other settings or from a file that has left the change.
    is_cause_reported = result.cause and not decision.source and (result.blocking_files or result.notices)
    if decision.message and not is_cause_reported:
        warnings.append(decision.message)
    if needs_coverage(settings.fail_on) and any(file.flagged for file in ranking.files):
        warnings.append("the hook has no coverage report, so it leaves `fail_on: untested` to CI.")
    return WorkerResponse(
        report,
        tuple(warnings),
        failed_gate=decision.gate if result.cause else None,
        has_gate=decision.gate is not None,
        is_failure=result.exit_status == 2,
    )


def _send_stage(stage: Stage) -> None:
    # A signal handler may call this while `_send_response` holds the lock. Waiting for it would deadlock.
    if not _stdout_lock.locked():
        with suppress(OSError):
            _send_response(WorkerResponse(stage=stage))


def _send_response(response: WorkerResponse | None) -> None:
    with _stdout_lock:
        pickle.dump(response, sys.stdout.buffer)
        sys.stdout.buffer.flush()
