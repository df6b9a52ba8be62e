"""Builds URLs of a change's files and commits on GitHub."""

from hashlib import sha256

from jitrisk.named_tuple import NamedTuple
from jitrisk.text import encode


class GitHubLinkBuilder(NamedTuple):
    repository_url: str
    diff_page_path: str
    """The page of changed files, relative to `repository_url`."""

    def get_file_url(self, path: str, line: int = 0) -> str:
        file_url = f"{self.repository_url}/{self.diff_page_path}#diff-{sha256(encode(path)).hexdigest()}"
        return f"{file_url}R{line}" if line else file_url

    def get_commit_url(self, commit: str) -> str:
        return f"{self.repository_url}/commit/{commit}"
