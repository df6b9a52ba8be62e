"""Detects pull requests from dependency and release bots. Coding agents are not treated as such bots."""

import re
from collections.abc import Iterable

from jitrisk.history.commit_messages import is_bot, matches_any_pattern
from jitrisk.integrations.hosting.host import PullRequest

_BOT_LOGIN_PATTERN = re.compile(
    r"(?:dependabot|renovate|greenkeeper|snyk|depfu|pyup|scala-steward|pre-commit-ci|mend-for-github-com"
    r"|release-please|release-plz|semantic-release|changeset)(?:[-_]?bot|-preview)?(?:\[bot\])?",
    re.IGNORECASE,
)
# The same tools can also use a workflow token or a team's bot account, as coding agents do.
# In that case only the branch name distinguishes them.
_BOT_BRANCH_PATTERN = re.compile(
    r"dependabot[/-]|renovate/|depfu/|snyk-(?:fix|upgrade)-|pre-commit-ci-update-config|update_flake_lock_action"
    r"|release-please--|release-plz-|changeset-release/"
)


def is_from_maintenance_bot(pull_request: PullRequest, bot_patterns: Iterable[str]) -> bool:
    """Return whether a dependency or release bot opened `pull_request`. `bot_patterns` is the `bots` setting."""
    author = pull_request.author
    if _BOT_LOGIN_PATTERN.fullmatch(author) or matches_any_pattern(author, bot_patterns):
        return True
    is_bot_account = pull_request.author_is_bot or is_bot(author, "")
    return is_bot_account and bool(_BOT_BRANCH_PATTERN.match(pull_request.source_branch))
