"""The label that overrides the gate. It approves only the code as it was when the label was added."""

from jitrisk.diff.interdiff import compare_versions
from jitrisk.git.fetch import FetchingCheckout
from jitrisk.git.patch_versions import PatchVersion
from jitrisk.git.target import Target
from jitrisk.integrations.hosting.checkout import fetch_and_rank, fetch_version
from jitrisk.integrations.hosting.http import HostError
from jitrisk.integrations.hosting.publisher import Publisher
from jitrisk.ranking.gate import evaluate_gate
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.since import mark_new_chunks
from jitrisk.ranking.since_notices import select_new_notices
from jitrisk.settings import Settings

REVIEWED_LABEL = "jitrisk:reviewed"


class LabelApproval:
    """Determines which code `REVIEWED_LABEL` approves on one pull request."""

    def __init__(
        self, checkout: FetchingCheckout, publisher: Publisher, target_tip: str, settings: Settings
    ) -> None:
        self._checkout = checkout
        self._publisher = publisher
        self._pull_request = publisher.pull_request
        self._target_tip = target_tip
        self._settings = settings
        self._lookup_error: HostError | None = None

    def fetch_approved_version(self) -> PatchVersion | None:
        """Return the version at which the label was added, or None if it is absent or that is unknown.

        The host's event history is preferred, because it needs neither an earlier run nor write access.
        The fallback is the version that an earlier run stored in the summary comment.
        """
        if REVIEWED_LABEL not in self._pull_request.labels:
            return None
        version = None
        try:
            version = self._publisher.client.find_labeled_version(REVIEWED_LABEL)
        except HostError as error:
            self._lookup_error = error
        version = version or self._publisher.get_stored_approved_version()
        return fetch_version(self._checkout, version, self._target_tip) if version else None

    def list_unapproved_paths(
        self, approved_version: PatchVersion, ranking: Ranking, gate: str | None
    ) -> list[str]:
        """Return the paths that fail `gate` and have changed since `approved_version`.

        If the gate cannot be evaluated, return every path that has changed since then.
        """
        gate_result = evaluate_gate(ranking, gate)
        current_version = PatchVersion(ranking.base, self._pull_request.head)
        interdiff = compare_versions(self._checkout.repo, approved_version, current_version)
        if gate_result.obstacle is not None:
            return [*interdiff.changed_files, *interdiff.renames]

        repo, settings = self._checkout.repo, self._settings
        since = mark_new_chunks(repo, ranking, interdiff, approved_version, "", settings).since
        assert since
        blocking_paths = [file.path for file in gate_result.blocking_files]
        changed_paths = [path for path in blocking_paths if path in since.files]
        if gate and "critical" in gate.split(","):
            changed_paths += since.reverted_critical_paths
        renamed_paths = [path for path in blocking_paths if path in interdiff.renames]
        if changed_paths or not (renamed_paths or gate_result.notices):
            return changed_paths

        # Under its old path a file may have been excluded, for example as a test, so the reviewer
        # never saw it flagged.
        approved_ranking = self._rank_version(approved_version)
        approved_paths = {file.path for file in evaluate_gate(approved_ranking, gate).blocking_files}
        unapproved_paths = [path for path in renamed_paths if interdiff.renames[path] not in approved_paths]
        if gate_result.notices:
            new_notices = select_new_notices(repo, ranking, approved_ranking.notices, interdiff, settings)
            unapproved_paths += [notice.path for notice in new_notices]
        return unapproved_paths

    def _rank_version(self, version: PatchVersion) -> Ranking:
        target = Target(
            version.base,
            version.head,
            self._pull_request.target_branch,
            "the labelled version",
            base_branch_tip=self._target_tip,
        )
        return fetch_and_rank(self._checkout, target, self._settings)

    def format_instructions(
        self, unapproved_paths: list[str], report_location: str, *, label_was_removed: bool
    ) -> str:
        """Return what a reviewer must do to pass the gate.

        `unapproved_paths` is empty if the label is absent or the approved version is unknown.
        """
        if REVIEWED_LABEL not in self._pull_request.labels:
            return f"A reviewer who has read the files in {report_location} adds the label {REVIEWED_LABEL}."
        if unapproved_paths:
            action = "adds it again" if label_was_removed else "removes it and adds it again"
            return (
                f"{unapproved_paths[0]} has changed since the label {REVIEWED_LABEL} was added, "
                f"so a reviewer who has read the change {action}."
            )
        next_step = self._lookup_error or "a reviewer who has read the files removes it and adds it again."
        return (
            f"The label {REVIEWED_LABEL} does not count, "
            f"since the code that it was added to is unknown: {next_step}"
        )
