"""Confirms a low-risk change on all its paths and under its base's settings, so that it cannot exempt itself."""

from collections.abc import Callable

from jitrisk.config.versions import read_available_config_files
from jitrisk.errors import JitriskError
from jitrisk.git.repo import Repo
from jitrisk.git.target import Target
from jitrisk.ranking.triage.records import Blocker, BlockerType, Triage
from jitrisk.settings import Settings


def confirm_low_risk(
    repo: Repo,
    target: Target,
    settings: Settings,
    triage: Triage,
    assess: Callable[[Settings], Triage],
    *,
    has_base_settings: bool,
) -> Triage:
    """Return `triage`, which `settings` gave, with the blockers of the first other version that has any.

    `assess` returns the triage of `target` under other settings. Usually all versions are equal, and it is
    not called. `has_base_settings` means that `settings` were read from the base branch.
    """
    if not triage.low_risk:
        return triage
    scopes = {_select_triage_settings(settings): "for the whole change with the default model"}
    if settings.model == Settings().model:
        scopes = dict.fromkeys(scopes, "without the path limit")
    if not has_base_settings:
        sources = target.list_base_commits()
        files = read_available_config_files(repo, list(sources))
        for commit, name in sources.items():
            try:
                base_settings = files[commit].parse()
            except KeyError, JitriskError:
                return triage.add_blockers(Blocker(BlockerType.INVALID_SETTINGS, detail=name))
            version = _select_triage_settings(base_settings._replace(cache=settings.cache))
            scopes.setdefault(version, f"under the settings of {name}")

    assessed_version = _select_triage_settings(settings)._replace(paths=settings.paths, model=settings.model)
    for version, scope in scopes.items():
        if version == assessed_version:
            continue
        try:
            blockers = assess(version).blockers
        except JitriskError:  # The whole change may exceed a limit that the requested paths do not.
            blockers = (Blocker(BlockerType.INCOMPLETE_ANALYSIS),)
        if blockers:
            return triage.add_blockers(*(blocker._replace(scope=scope) for blocker in blockers))
    return triage


def _select_triage_settings(settings: Settings) -> Settings:
    """Return `settings` with the default for each option, and for each key that cannot affect a triage."""
    defaults = Settings()
    names = ("fail_on", "time_limit", "diagnostics", "model", "order", "paths", "coverage", "findings")
    return settings._replace(**{name: getattr(defaults, name) for name in names})
