"""Non-fatal conditions that limit a result. `ranking.messages.format_diagnostic` formats each as a warning."""

from enum import IntFlag

from jitrisk.errors import JitriskError
from jitrisk.named_tuple import NamedTuple


class MissingHistory(IntFlag):
    """The types of object that an analysis needed but the clone does not have."""

    NONE = 0
    SHALLOW = 1
    """Commits are missing, as in a shallow clone."""
    PARTIAL = 2
    """Trees or blobs are missing, as in a partial clone."""


class UnknownConfigKey(NamedTuple):
    """The config file has an unrecognized `key`, which is ignored."""

    file: str
    line: int
    key: str
    valid_keys: tuple[str, ...]


class UnmatchedPattern(NamedTuple):
    """A `pattern` of the config `key` matches no tracked file."""

    key: str
    pattern: str


class NestedConfigFiles(NamedTuple):
    """These config files are ignored, because they are not at the top of the repository."""

    paths: list[str]


class ConfigNotFound(NamedTuple):
    """The target branch has no config file at `path`, so the default settings apply."""

    path: str


class SingleBranchClone(NamedTuple):
    """The clone has no other branch that could be the base of `branch`."""

    branch: str | None


class CleanFilterSkipped(NamedTuple):
    """These modified files were not read from the work tree, because they need a clean filter."""

    paths: list[str]


class Uncalibrated(NamedTuple):
    """The window is too small to assign levels."""

    window_size: int
    required_size: int


class ChecksSkipped(NamedTuple):
    """These files were not checked for notices, because they exceed the limit on file size or file count."""

    paths: list[str]


class FilesUnparsable(NamedTuple):
    """Files that could have had a notice, but are not text or have a syntax error in either version."""

    paths: list[str]


class FilesTooLarge(NamedTuple):
    """These source files were not read, because they are larger than `limit` bytes."""

    paths: list[str]
    limit: int


class EarlierVersionMissing(NamedTuple):
    """The previously reviewed `commit` cannot be read, so the whole change is shown."""

    commit: str


class CommitListTruncated(NamedTuple):
    """Only the newest `listed_count` commits of the range are listed."""

    listed_count: int


class AmbiguousReportPath(NamedTuple):
    """`path`, in the coverage or SARIF report `report_file`, may mean any of `tracked_paths`."""

    report_file: str
    path: str
    tracked_paths: list[str]
    is_coverage: bool = False


class ReportUnmatched(NamedTuple):
    """No result of the SARIF report `report_file` is in a tracked file."""

    report_file: str
    first_path: str


class CoverageUnavailable(NamedTuple):
    """There is no coverage, because of `error` or because no report was given."""

    error: JitriskError | None = None


class ReviewFailed(NamedTuple):
    """The reviewer gave no usable answer. `cause` can contain its untrusted output."""

    cause: str


# A `JitriskError` is a diagnostic if the run continued without the step that raised it, such as a fetch.
type Diagnostic = (
    MissingHistory
    | UnknownConfigKey
    | UnmatchedPattern
    | NestedConfigFiles
    | ConfigNotFound
    | SingleBranchClone
    | CleanFilterSkipped
    | Uncalibrated
    | ChecksSkipped
    | FilesUnparsable
    | FilesTooLarge
    | EarlierVersionMissing
    | CommitListTruncated
    | AmbiguousReportPath
    | ReportUnmatched
    | CoverageUnavailable
    | ReviewFailed
    | JitriskError
)
