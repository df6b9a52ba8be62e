"""The web URL of a commit, derived from a remote."""

import pytest

from jitrisk.git import web
from jitrisk.git.repo import Repo


@pytest.mark.parametrize(
    ("remote_url", "expected_prefix"),
    [
        ("git@example.com:team/shop.git", "https://example.com/team/shop/commit/"),
        ("ssh://git@example.com:2222/a/b/c", "https://example.com/a/b/c/commit/"),
        ("https://me:s3cr@t@example.com:8443/team/shop.git/", "https://example.com:8443/team/shop/commit/"),
        ("ssh://git@ssh.github.com:443/a/b.git", "https://github.com/a/b/commit/"),
        ("ssh://git@altssh.gitlab.com:443/a/b.git", "https://gitlab.com/a/b/commit/"),
        ("ssh://git@altssh.bitbucket.org:443/a/b.git", "https://bitbucket.org/a/b/commits/"),
        ("git@github.com-work:a/b.git", "https://github.com/a/b/commit/"),
        ("git@GitHub.com_personal:a/b.git", "https://github.com/a/b/commit/"),
        ("work.github.com:a/b.git", "https://github.com/a/b/commit/"),
        ("git@git.example.com-deploy:a/b.git", "https://git.example.com/a/b/commit/"),
        ("git@github.company.com:a/b.git", "https://github.company.com/a/b/commit/"),
        ("git@gitlab.my-company.org:a/b.git", "https://gitlab.my-company.org/a/b/commit/"),
        ("git@github-work:a/b.git", None),
        ("git@github.work:a/b.git", None),
        ("ssh://work/a/b.git", None),
        ("git@ssh.dev.azure.com:v3/org/project/shop", None),
        ("git@gitlab-ssh.example.com:a/b.git", None),
        ("git@192.0.2.1:a/b.git", None),
        ("https://example.com/team/shop?token=secret", None),
        ("/srv/git/shop.git", None),
        ("C:/git/shop.git", None),
        ("javascript:alert(1)", None),
    ],
)
def test_commit_url_prefix_names_the_website_of_the_remote(remote_url, expected_prefix):
    assert web.derive_commit_url_prefix(remote_url) == expected_prefix


@pytest.mark.parametrize(
    ("remote_url", "replaced_prefix", "replacement"),
    [
        ("https://example.com/team/shop", "https://example.com/", "git@work:"),
        ("short:team/shop", "short:", "https://example.com/"),
    ],
)
def test_website_is_found_on_either_side_of_instead_of(repo, remote_url, replaced_prefix, replacement):
    repo.run_git("remote", "add", "origin", remote_url)
    repo.run_git("config", f"url.{replacement}.insteadOf", replaced_prefix)
    with Repo(repo.path) as git:
        assert web.get_commit_url_prefix(git) == "https://example.com/team/shop/commit/"
