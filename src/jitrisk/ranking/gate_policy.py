"""Holds a change to every version of the settings that concerns it, so that it cannot loosen its own gate.

The versions are the work tree's, the base's and the head's. Usually all are equal, and nothing is ranked twice.
"""

from collections.abc import Iterator

from jitrisk.config.versions import ConfigFile, read_available_config_files
from jitrisk.errors import JitriskError
from jitrisk.git.repo import Repo
from jitrisk.git.target import Target
from jitrisk.named_tuple import NamedTuple
from jitrisk.progress import ProgressCallback, ignore_progress
from jitrisk.ranking.gate import GateResult, evaluate_gate
from jitrisk.ranking.pipeline import rank_target
from jitrisk.ranking.results import Ranking
from jitrisk.settings import Settings, remove_coverage_condition


class GateDecision(NamedTuple):
    result: GateResult = GateResult()
    gate: str | None = None
    """The value of `fail_on` that gave `result`."""
    source: str | None = None
    """The branch or commit whose settings gave `result`, or None for the work tree."""

    @property
    def message(self) -> str | None:
        """Why the change fails the gate, or why the gate was not evaluated. It contains untrusted text."""
        result = self.result
        message = f"{result.cause}, and the gate is set to {self.gate}." if result.cause else result.message
        return f"under the settings of {self.source}, {message}" if message and self.source else message


class GatePolicy:
    """The gates that apply to `target`. `gate_option`, the value of `--fail-on`, replaces each `fail_on`.

    With `is_push`, the condition `untested` is left to CI: the hook has no coverage report, and would stop
    every push.
    """

    def __init__(
        self, repo: Repo, target: Target, gate_option: str | None = None, *, is_push: bool = False
    ) -> None:
        self._is_push = is_push
        self._repo = repo
        self._target = target
        self._gate_option = gate_option
        self._source_by_file = {} if gate_option == "never" else self._read_gating_files()

    @property
    def has_committed_gate(self) -> bool:
        return bool(self._source_by_file)

    def evaluate(
        self, ranking: Ranking, settings: Settings, on_progress: ProgressCallback = ignore_progress
    ) -> GateDecision:
        """Return the first decision that fails the change, or else the first that cannot be made.

        `ranking` is the target's ranking under `settings`, those of the work tree.
        """
        decisions = []
        for decision in self._iter_decisions(ranking, settings, on_progress):
            if decision.result.cause:
                return decision
            decisions.append(decision)
        return max(decisions, key=lambda decision: (decision.result.exit_status, bool(decision.message)))

    def _read_gating_files(self) -> dict[ConfigFile, str]:
        """Map each distinct committed config file that can fail the change to the name of its first source."""
        target = self._target
        sources = target.list_base_commits()
        sources.setdefault(target.head, target.head_name)
        files = read_available_config_files(self._repo, list(sources))
        source_by_file: dict[ConfigFile, str] = {}
        for commit, name in sources.items():
            if commit in files:
                source_by_file.setdefault(files[commit], name)
        return {
            file: name
            for file, name in source_by_file.items()
            if self._gate_option or file.sets_gate(is_push=self._is_push)
        }

    def _select_gate(self, settings: Settings) -> str | None:
        gate = self._gate_option or settings.fail_on
        return remove_coverage_condition(gate) if self._is_push else gate

    def _iter_decisions(
        self, ranking: Ranking, settings: Settings, on_progress: ProgressCallback
    ) -> Iterator[GateDecision]:
        gate = self._select_gate(settings)
        yield GateDecision(evaluate_gate(ranking, gate), gate)

        rankings = {_select_ranking_settings(settings, settings): ranking}
        for file, source in self._source_by_file.items():
            try:
                committed_settings = file.parse()
            except JitriskError as error:
                yield GateDecision(GateResult(obstacle=error), source=source)
                continue
            ranking_settings = _select_ranking_settings(committed_settings, settings)
            if ranking_settings not in rankings:
                rankings[ranking_settings] = rank_target(
                    self._repo, self._target, ranking_settings, on_progress=on_progress
                )
            gate = self._select_gate(committed_settings)
            yield GateDecision(evaluate_gate(rankings[ranking_settings], gate), gate, source)


def _select_ranking_settings(file_settings: Settings, local_settings: Settings) -> Settings:
    """Return the keys of `file_settings` that can affect a ranking, with the options in `local_settings`."""
    return file_settings._replace(
        fail_on=None,
        time_limit=0,
        diagnostics=(),
        model=local_settings.model,
        order=local_settings.order,
        paths=local_settings.paths,
        cache=local_settings.cache,
        coverage=local_settings.coverage,
        findings=local_settings.findings,
    )
