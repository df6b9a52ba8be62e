"""Ranks a change from a CI job's checkout, which may be shallow or partial, by fetching what is missing."""

from jitrisk import config
from jitrisk.config.gate_precheck import has_gate_setting
from jitrisk.diagnostics import ConfigNotFound, MissingHistory
from jitrisk.errors import JitriskError
from jitrisk.git.fetch import FetchError, FetchingCheckout
from jitrisk.git.patch_versions import PatchVersion
from jitrisk.git.target import Target
from jitrisk.integrations.hosting.host import PushedCommits
from jitrisk.ranking.pipeline import rank_target
from jitrisk.ranking.results import Ranking
from jitrisk.ranking.triage.records import iter_diagnostic_blockers
from jitrisk.settings import CONFIG_FILE_NAMES, REPORTED_TEST_COUNT, Settings


def find_push_base(checkout: FetchingCheckout, push: PushedCommits) -> str | None:
    """Return the commit to compare `push` with, or None if its head is a root commit."""
    checkout.fetch_commits(push.head)
    base = push.base or checkout.query_remote_tip(push.target_branch)
    if base not in (None, push.head):
        return base
    parents = checkout.read_parents(push.head)
    return parents[0] if parents else None


def fetch_version(checkout: FetchingCheckout, version: PatchVersion, target_tip: str) -> PatchVersion | None:
    """Fetch an earlier `version` of a pull request, and return it with its merge base as its base.

    Return None if the host no longer has its commits.
    """
    try:
        checkout.fetch_with_history(version.head, target_tip)
        merge_base = checkout.find_merge_base(version.base or target_tip, version.head)
    except JitriskError:
        return None
    return PatchVersion(merge_base, version.head) if merge_base else None


def load_committed_settings(checkout: FetchingCheckout, commit: str, config_path: str | None) -> Settings:
    """Return the settings in `commit`, from `config_path` or else from the default file."""
    checkout.repo.prefetch_all_files(commit)
    settings = config.load_settings(checkout.repo, commit=commit, path=config_path)
    if config_path and not checkout.repo.read_committed_file(commit, config_path):
        # Only a warning, because the pull request that adds the workflow may add this file too.
        return settings._replace(diagnostics=(ConfigNotFound(config_path),))
    return settings


def has_committed_gate(checkout: FetchingCheckout, commit: str, config_path: str | None) -> bool:
    """Return whether a config file in `commit` sets `fail_on`, even if the file is invalid."""
    names = [config_path] if config_path else CONFIG_FILE_NAMES
    return any(has_gate_setting(checkout.repo.read_committed_file(commit, name)) for name in names)


def fetch_and_rank(checkout: FetchingCheckout, target: Target, settings: Settings) -> Ranking:
    """Return the ranking that a full clone would give. If a fetch fails, rank with the available history.

    `target.base` is the tip of the target branch, because the merge base may not have been fetched yet.
    """
    # The cache would be deleted with the temporary repository.
    settings = settings._replace(cache=False)
    target_tip, head = target.base, target.head
    target = target._replace(base_branch_tip=target.base_branch_tip or target_tip)
    if target_tip is None:
        return _rank_available_history(checkout, target, settings)

    estimated_commit_count = settings.history_depth + settings.window * 3 // 4
    try:
        for _ in checkout.deepen(target_tip, head, estimated_commit_count):
            if merge_base := checkout.find_merge_base(target_tip, head):
                ranking = _rank_available_history(checkout, target._replace(base=merge_base), settings)
                if MissingHistory.SHALLOW not in ranking.diagnostics:
                    return ranking
    except FetchError as error:
        merge_base = checkout.find_merge_base(target_tip, head)
        if not merge_base:
            raise
        return _rank_available_history(checkout, target._replace(base=merge_base), settings, error)
    raise JitriskError(
        f"{target.head_name} shares no history with {target.base_name}. Rebase it on that branch."
    )


def _rank_available_history(
    checkout: FetchingCheckout, target: Target, settings: Settings, deepen_error: FetchError | None = None
) -> Ranking:
    """Rank `target` with the commits fetched so far, and add any fetch error to the diagnostics."""
    repo = checkout.repo
    # Checks search every file of both commits.
    repo.prefetch_all_files(target.head, *filter(None, [target.base]))
    ranking = rank_target(
        repo, target, settings, include_commits=True, test_count=REPORTED_TEST_COUNT, trust_head=False
    )

    diagnostics = list(ranking.diagnostics)
    # A pipeline stage may have skipped an object that could not be fetched, without reporting it.
    if repo.fetch_error and MissingHistory.PARTIAL not in diagnostics:
        diagnostics.append(MissingHistory.PARTIAL)
    if error := deepen_error or repo.fetch_error:
        diagnostics.append(error)
    triage = ranking.triage.revoke_low_risk(iter_diagnostic_blockers(diagnostics))
    return ranking._replace(triage=triage, diagnostics=tuple(diagnostics), root=None)
