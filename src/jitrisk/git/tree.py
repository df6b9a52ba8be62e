"""Lists the files in a commit's tree."""

from jitrisk.git.repo import Repo
from jitrisk.text import decode

_REGULAR_FILE_MODE_PREFIX = "100"


def list_regular_files(repo: Repo, commit: str) -> dict[str, str]:
    """Return the blob id of each file in `commit` by path, without symlinks and submodules. No blob is read."""
    entries = decode(repo.run("ls-tree", "-r", "-z", "--full-tree", commit)).split("\0")
    files = (entry.partition("\t") for entry in entries if entry.startswith(_REGULAR_FILE_MODE_PREFIX))
    return {path: metadata.split()[2] for metadata, _, path in files}
