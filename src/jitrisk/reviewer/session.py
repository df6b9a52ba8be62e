"""Sends the excerpts that have no cached answer, in parallel and with retries, and combines the answers."""

import hashlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue

from jitrisk.named_tuple import NamedTuple
from jitrisk.reviewer.answer import Answer, ModelFinding, parse_answer
from jitrisk.reviewer.backend import Backend, ReviewerError
from jitrisk.reviewer.excerpts import Excerpt, count_distinct_lines, split_into_requests
from jitrisk.reviewer.prompt import INSTRUCTIONS, build_prompt
from jitrisk.reviewer.selection import Reviewer
from jitrisk.storage.cache import Cache
lazy from jitrisk.reviewer.command import CommandBackend
lazy from jitrisk.reviewer.endpoint import EndpointBackend

_MAX_PARALLEL_REQUESTS = 4
_MAX_RETRY_WAIT_SECONDS = 60
_MAX_CONSECUTIVE_FAILURES = 4
"""After this many requests have used up their retries, the reviewer is taken to be unavailable."""
_MAX_ERROR_LENGTH = 300
_RECORD_VERSION = 1
"""Part of each cache key, in place of jitrisk's source code, so that an upgrade keeps the paid answers."""

type RequestProgress = Callable[[int, int], None]
"""Receives the number of finished requests and the number of all."""


def ignore_progress(_finished_count: int, _request_count: int) -> None:
    """The default `RequestProgress`."""


class ReviewInput(NamedTuple):
    """What may be sent for one change."""

    commit_messages: Sequence[Sequence[str]]
    excerpts: Sequence[Excerpt]


class ReviewOutput(NamedTuple):
    probability: float
    findings: list[ModelFinding]
    """At most one for each line, the most probable first."""
    dropped_count: int


class _Request(NamedTuple):
    input_index: int
    excerpts: list[Excerpt]


class _ExcerptRecord(NamedTuple):
    """An excerpt's part of an answer. It has no absolute line numbers, so it stays valid when the code moves."""

    probability: float
    findings: list[tuple[int, float, str | None]]
    """The offset from the excerpt's line, the probability and the text."""
    dropped_count: int


class ReviewSession:
    """Reviews each of `inputs`. Nothing is sent until `run` is called."""

    def __init__(self, reviewer: Reviewer, cache: Cache, inputs: Sequence[ReviewInput]) -> None:
        self._reviewer, self._cache, self._inputs = reviewer, cache, inputs
        self._requests = [
            _Request(index, excerpts)
            for index, review_input in enumerate(inputs)
            for excerpts in split_into_requests(
                excerpt for excerpt in review_input.excerpts if cache.get(self._build_key(excerpt)) is None
            )
        ]
        self._cancelled = threading.Event()
        self.request_count = len(self._requests)
        self.line_count = sum(count_distinct_lines(request.excerpts) for request in self._requests)
        """The lines of code, with context, that `run` sends."""

    def run(self, on_progress: RequestProgress = ignore_progress) -> list[ReviewOutput | str]:
        """Return, for each input, its review or the cause of its failure. Each answer is saved on arrival."""
        errors: dict[int, str] = {}
        for finished_count, (request, result) in enumerate(self._send_requests(on_progress), 1):
            if isinstance(result, Answer):
                for excerpt, record in zip(
                    request.excerpts, _split_answer(result, request.excerpts), strict=True
                ):
                    self._cache.put(self._build_key(excerpt), tuple(record))
                self._cache.save()
            else:
                message = " ".join(self._reviewer.redact_key(str(result)).split())
                errors.setdefault(request.input_index, message[:_MAX_ERROR_LENGTH])
            on_progress(finished_count, self.request_count)
        return [
            errors.get(index) or self._combine_records(review_input.excerpts)
            for index, review_input in enumerate(self._inputs)
        ]

    def _build_key(self, excerpt: Excerpt) -> str:
        """Commit messages and notes are left out, since each push changes them for code that stays the same."""
        reviewer = self._reviewer
        code = [(line.number - excerpt.line, line.sign, line.text) for line in excerpt.lines]
        inputs = (
            _RECORD_VERSION,
            INSTRUCTIONS,
            reviewer.command,
            reviewer.url,
            reviewer.model,
            excerpt.path,
            code,
        )
        return "review:" + hashlib.blake2b(ascii(inputs).encode(), digest_size=16).hexdigest()

    def _send_requests(
        self, on_progress: RequestProgress
    ) -> Iterator[tuple[_Request, Answer | ReviewerError]]:
        """Yield each request with its result. Daemon threads send them, so that Ctrl-C exits at once."""
        if not self._requests:
            return
        on_progress(0, self.request_count)
        backend = (CommandBackend if self._reviewer.command else EndpointBackend)(self._reviewer)
        pending: SimpleQueue[_Request] = SimpleQueue()
        finished: SimpleQueue[tuple[_Request, Answer | Exception]] = SimpleQueue()
        failures: list[ReviewerError] = []

        def send_pending_requests() -> None:
            while not self._cancelled.is_set():
                try:
                    request = pending.get_nowait()
                except Empty:
                    return
                if recent_failures := failures[_MAX_CONSECUTIVE_FAILURES - 1 :]:
                    finished.put((request, recent_failures[-1]))
                    continue
                try:
                    finished.put((request, self._send_with_retries(backend, request)))
                    failures.clear()
                except Exception as error:
                    if isinstance(error, ReviewerError):
                        failures.append(error)
                    finished.put((request, error))

        for request in self._requests:
            pending.put(request)
        try:
            for _ in self._requests[:_MAX_PARALLEL_REQUESTS]:
                threading.Thread(target=send_pending_requests, daemon=True).start()
            for _ in self._requests:
                request, result = finished.get()
                if not isinstance(result, Answer | ReviewerError):
                    raise result
                yield request, result
        finally:
            self._cancelled.set()
            backend.close()

    def _send_with_retries(self, backend: Backend, request: _Request) -> Answer:
        prompt = build_prompt(self._inputs[request.input_index].commit_messages, request.excerpts)
        attempt_count = 0
        while True:
            attempt_count += 1
            try:
                return parse_answer(backend.send(prompt), request.excerpts, self._reviewer.redact_key)
            except ReviewerError as error:
                wait_seconds = error.retry_after_seconds and error.retry_after_seconds + 2 * (
                    attempt_count - 1
                )
                is_final = attempt_count >= error.max_attempts or wait_seconds > _MAX_RETRY_WAIT_SECONDS
                if is_final or self._cancelled.wait(wait_seconds):
                    raise

    def _combine_records(self, excerpts: Sequence[Excerpt]) -> ReviewOutput:
        records = [_ExcerptRecord(*self._cache.get(self._build_key(excerpt))) for excerpt in excerpts]
        findings = [
            ModelFinding(excerpt.path, excerpt.line + offset, probability, text)
            for excerpt, record in zip(excerpts, records, strict=True)
            for offset, probability, text in record.findings
        ]
        findings.sort(
            key=lambda finding: (-finding.probability, not finding.text, finding.path, finding.line)
        )
        findings_by_location: dict[tuple[str, int], ModelFinding] = {}
        for finding in findings:
            findings_by_location.setdefault((finding.path, finding.line), finding)
        return ReviewOutput(
            probability=round(1 - math.prod(1 - record.probability for record in records), 4),
            findings=list(findings_by_location.values()),
            dropped_count=sum(record.dropped_count for record in records),
        )


def _split_answer(answer: Answer, excerpts: Sequence[Excerpt]) -> Iterator[_ExcerptRecord]:
    """Yield a record for each of `excerpts`, such that combining all of them gives `answer` again.

    The probability is divided by the findings' probabilities, so that a chunk that a later push corrects takes
    its share away with it.
    """
    findings_by_index: list[list[ModelFinding]] = [[] for _ in excerpts]
    indexes_by_location: dict[tuple[str, int], list[int]] = {}
    for index, excerpt in enumerate(excerpts):
        for line in excerpt.lines:
            if line.sign != " ":
                indexes_by_location.setdefault((excerpt.path, line.number), []).append(index)
    for finding in answer.findings:
        indexes = indexes_by_location[finding.path, finding.line]
        owner_index = max(
            [index for index in indexes if excerpts[index].line <= finding.line], default=indexes[0]
        )
        findings_by_index[owner_index].append(finding)

    weights = [sum(finding.probability for finding in findings) + 1e-6 for findings in findings_by_index]
    total_weight = sum(weights)
    for index, (excerpt, findings) in enumerate(zip(excerpts, findings_by_index, strict=True)):
        yield _ExcerptRecord(
            probability=1 - (1 - min(answer.probability, 1 - 1e-6)) ** (weights[index] / total_weight),
            findings=[
                (finding.line - excerpt.line, finding.probability, finding.text) for finding in findings
            ],
            dropped_count=0 if index else answer.dropped_count,
        )
