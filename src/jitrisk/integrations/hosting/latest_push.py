"""Marks the chunks that the latest push to a pull request added or changed, for the summary comment."""

from contextlib import suppress

from jitrisk.diagnostics import EarlierVersionMissing
from jitrisk.diff.interdiff import compare_versions
from jitrisk.errors import JitriskError
from jitrisk.git.fetch import FetchingCheckout
from jitrisk.git.patch_versions import PatchVersion
from jitrisk.integrations.hosting.checkout import fetch_version
from jitrisk.integrations.hosting.comment import StoredVersions
from jitrisk.integrations.hosting.host import PullRequest
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.since import mark_new_chunks
from jitrisk.settings import Settings


class LatestPush(NamedTuple):
    checkout: FetchingCheckout
    pull_request: PullRequest
    """As the event describes it: the API does not return `previous_head`."""
    target_tip: str
    settings: Settings

    def mark_changed_chunks(
        self, ranking: Ranking, stored_versions: StoredVersions
    ) -> tuple[Ranking, StoredVersions]:
        """Return `ranking` with this push's chunks marked, and the versions to store for the next run."""
        latest = PatchVersion(ranking.base, self.pull_request.head)
        previous = self._find_previous_version(stored_versions)
        if not previous:
            return ranking, StoredVersions(latest=latest)

        if fetched := fetch_version(self.checkout, previous, self.target_tip):
            with suppress(JitriskError):
                interdiff = compare_versions(self.checkout.repo, fetched, latest)
                ranking = mark_new_chunks(
                    self.checkout.repo, ranking, interdiff, fetched, "the last push", self.settings
                )
                return ranking, StoredVersions(latest=latest, previous=fetched)

        ranking = ranking._replace(diagnostics=(*ranking.diagnostics, EarlierVersionMissing(previous.head)))
        # The marker's `base..head` format cannot store a version without a base.
        return ranking, StoredVersions(latest=latest, previous=previous if previous.base else None)

    def _find_previous_version(self, stored_versions: StoredVersions) -> PatchVersion | None:
        """Return the version to compare the head with, or None if no other head is known."""
        previous_head = self.pull_request.previous_head
        candidates = (
            # The version that reviewers last saw in the comment, even if later runs were canceled.
            stored_versions.latest,
            # In a rerun of the job `latest` is the current head, and the same chunks must stay marked.
            stored_versions.previous,
            PatchVersion(None, previous_head) if previous_head else None,
        )
        return next(
            (version for version in candidates if version and version.head != self.pull_request.head), None
        )
