"""Derives the web URL of a repository's commits from its remote URL."""

import re

from jitrisk.git.repo import Repo

# The user name and the token are not captured, because reports that contain the URL are shared.
_REMOTE_URL_PATTERN = (
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<http_host>[\w.-]+(?::\d+)?)/"
    r"|(?:ssh|git|git\+ssh)://(?:[^/]*@)?(?P<ssh_host>[\w.-]+)(?::\d+)?/"
    r"|(?:[^/:]*@)?(?P<scp_host>[\w.-]+):/?)"
    r"(?P<path>\w[\w./~%-]*?)(?:\.git)?/*"
)
# A public code host's SSH endpoint (`altssh.gitlab.com`), or an alias that contains its name (`github.com-work`).
_PUBLIC_HOST_PATTERN = (
    r"(?:[\w-]+[._-])?(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)(?:[._-][\w-]+)?"
)
# Any other domain name, optionally with the suffix of an alias (`git.example.com-work`).
_DOMAIN_PATTERN = r"((?:[a-z\d-]+\.)+[a-z]{2,})(?:[_-][\w-]+)?"
# Names that are not a website: a server for SSH only (`ssh.example.com`), or an alias such as `github.work`.
_NON_WEB_HOST_PATTERN = r"(?:[\w-]*-|alt)?ssh[.-].+|(?:github|gitlab|bitbucket)\.\w+|\w+\.(?:github|gitlab)"


def get_commit_url_prefix(repo: Repo) -> str | None:
    """Return the URL to which a commit id is appended, or None unless `origin` or `upstream` is on a code host."""
    for remote in ("origin", "upstream"):
        # `get-url` applies `insteadOf`, which can expand a shorthand but can also replace a website by an alias.
        for command in (("config", f"remote.{remote}.url"), ("remote", "get-url", remote)):
            if prefix := derive_commit_url_prefix(repo.try_run(*command) or ""):
                return prefix
    return None


def derive_commit_url_prefix(remote_url: str) -> str | None:
    """Return the commit URL prefix for `remote_url`, or None if it does not identify a website."""
    match = re.fullmatch(_REMOTE_URL_PATTERN, remote_url, re.ASCII)
    if not match:
        return None
    host = match["http_host"] or _derive_web_host((match["ssh_host"] or match["scp_host"]).lower())
    if not host:
        return None
    route = "commits" if host == "bitbucket.org" else "commit"
    return f"{match['scheme'] or 'https'}://{host}/{match['path']}/{route}/"


def _derive_web_host(ssh_host: str) -> str | None:
    """Return the website of `ssh_host`, or None if its name does not show one."""
    if match := re.fullmatch(_PUBLIC_HOST_PATTERN, ssh_host):
        return match[1]
    match = re.fullmatch(_DOMAIN_PATTERN, ssh_host)
    return match[1] if match and not re.fullmatch(_NON_WEB_HOST_PATTERN, match[1]) else None
