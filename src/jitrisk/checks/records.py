"""The inputs and outputs of checks. Every ranking loads this module, so it must import no parser."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum, auto

from jitrisk.checks.symbols.records import SymbolAnalysis
from jitrisk.diff.reader import FileChange
from jitrisk.exclusion import ExclusionReason
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode_file_content

_MANIFEST_NAMES = frozenset(
    (
        *("package.json", ".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"),
        *("composer.json", "Cargo.toml", "go.mod", "Gemfile", ".gitmodules"),
        *("pyproject.toml", "Pipfile", "setup.py", "setup.cfg", "tox.ini", "uv.toml", "pip.conf", "pip.ini"),
        *("pom.xml", "vcpkg.json", "conanfile.txt", "conanfile.py", "CMakeLists.txt"),
        *("packages.config", "Directory.Build.props", "Directory.Packages.props"),
        *("nuget.config", "NuGet.config", "NuGet.Config"),
    )
)
_MANIFEST_SUFFIXES = (
    *(".csproj", ".fsproj", ".vbproj", ".gemspec", ".gradle", ".gradle.kts", ".versions.toml"),
    ".cargo/config.toml",
)


class NoticeType(StrEnum):
    """What a notice reports. Each member's first word is the name of the check that produces it."""

    MIGRATION_DROPS = auto()
    MIGRATION_RENAMES = auto()
    MIGRATION_RETYPES = auto()
    MIGRATION_EDITED = auto()
    MIGRATION_DELETED = auto()
    WORKFLOW_TRIGGER = auto()
    WORKFLOW_UNFILTERED = auto()
    WORKFLOW_WIDENED = auto()
    WORKFLOW_WRITES = auto()
    WORKFLOW_UNLIMITED = auto()
    WORKFLOW_SECRET = auto()
    WORKFLOW_ALL_SECRETS = auto()
    DEPENDENCY_ADDED = auto()
    DEPENDENCY_MOVED = auto()
    DEPENDENCY_REGISTRY = auto()
    TESTS_REMOVED = auto()
    TESTS_SKIPPED = auto()
    TESTS_FOCUSED = auto()
    TESTS_ASSERTION_REMOVED = auto()
    TESTS_ASSERTION_DISABLED = auto()
    TESTS_ASSERTION_TRIVIAL = auto()
    DELETION_IMPORTED = auto()
    REFERENCE_REMOVED = auto()
    SETTINGS_KEY = auto()
    SETTINGS_ATTRIBUTES = auto()
    SETTINGS_STEP = auto()


class Notice(NamedTuple):
    """One finding of a check. `reporters.notices` formats it."""

    type: NoticeType
    path: str
    line: int
    """The line number after the change, or 1 for a deleted file."""
    name: str = ""
    """The subject, such as a table, an event or a package. It is untrusted text from the repository."""
    detail: str = ""
    """The subject's category, such as "column", a package's source, or the file that defined it."""

    @property
    def kind(self) -> str:
        """The name of the check that produced this notice."""
        return self.type.partition("_")[0]


class ChangedText(NamedTuple):
    """A changed file with its text before and after the change. A version that does not exist is empty."""

    file: FileChange
    old: str
    new: str


class ParseError(Exception):
    """A version of a file cannot be parsed. `CheckContext.catch_parse_error` handles it."""


class CheckContext:
    """The repository and commits of the change, and the record of the files that no check could parse.

    `analyze_symbols` returns the analysis of changed definitions, which the evidence shares.
    `commit_subjects` are those of the change's non-merge commits.
    """

    def __init__(
        self,
        repo: Repo,
        head: str,
        base: str | None,
        analyze_symbols: Callable[[], SymbolAnalysis] = SymbolAnalysis,
        commit_subjects: Sequence[str] = (),
    ) -> None:
        self.repo = repo
        self.head = head
        self.base = base
        self.analyze_symbols = analyze_symbols
        self.commit_subjects = commit_subjects
        self.unparsed_paths: set[str] = set()

    @contextmanager
    def catch_parse_error(self, text: ChangedText) -> Iterator[None]:
        """End the block at a `ParseError`, and record that `text` concerns the check but cannot be parsed.

        The report then has a warning, and a `notice` gate cannot be evaluated.
        """
        try:
            yield
        except ParseError:
            self.unparsed_paths.add(text.file.path)


def is_manifest(path: str, path_reason: ExclusionReason | None) -> bool:
    """Return whether `path` declares dependencies. `path_reason` is the exclusion reason that its path gives."""
    # The path rules classify some manifests, such as `requirements.txt`, as documentation.
    if path_reason not in (None, ExclusionReason.DOCS):
        return False
    name = path.rpartition("/")[2]
    if name.endswith((".txt", ".in")) and "requirements" in path:
        return bool(re.search(r"requirements[\w.-]*(?:/[\w.-]+)?\.(?:txt|in)$", path))
    return name in _MANIFEST_NAMES or path.endswith(_MANIFEST_SUFFIXES)


def decode_source(content: bytes) -> str:
    """Decode `content`, without a byte order mark and with LF line endings."""
    return decode_file_content(content).replace("\r\n", "\n")
