"""The pickled messages that the hook exchanges with its worker process."""

from jitrisk.integrations.hook.push import Push
from jitrisk.named_tuple import NamedTuple
from jitrisk.progress import Stage
from jitrisk.reporters.console import Console


class WorkerRequest(NamedTuple):
    push: Push
    console: Console
    deadline: float
    """The value of `time.time()` at which the hook stops waiting, unless a gate is set."""


class WorkerResponse(NamedTuple):
    """The result for one ref, or a progress update. The worker sends None after the last response."""

    report: str = ""
    warnings: tuple[str, ...] = ()
    failed_gate: str | None = None
    """The value of `fail_on`, if the gate blocks the push."""
    has_gate: bool = False
    """Whether a gate applies to a ref. The worker sends this before it ranks that ref."""
    is_failure: bool = False
    """Whether a ref was not ranked, or its gate could not be evaluated. `warnings` has the cause."""
    stage: Stage | None = None
    """Set only in a progress update. The hook names the latest stage when the time limit expires."""


def build_failure(cause: str) -> WorkerResponse:
    return WorkerResponse(warnings=(cause,), is_failure=True)
