"""Decides which files are excluded from ranking, by path, `.gitattributes`, diff entry and content.

A file is excluded only for what it is after the change. If the evidence is ambiguous, the file is ranked.
Each `classify_` function returns None for a file that it does not exclude.
"""

from fnmatch import fnmatchcase

from jitrisk.diff import content_rules
from jitrisk.exclusion import ExclusionReason
from jitrisk.git.attributes import LinguistAttributes
from jitrisk.git.hunks import Hunk, apply_hunks
from jitrisk.git.log import DiffEntry
from jitrisk.languages.path_rules import classify_path, is_activated_by_rename
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import Settings

_SUBMODULE_MODE, _SYMLINK_MODE = "160000", "120000"
# The content-based reasons that the `always_rank` setting overrides.
_OVERRIDABLE_CONTENT_REASONS = frozenset(
    (
        ExclusionReason.GENERATED,
        ExclusionReason.MINIFIED,
        ExclusionReason.DOCS,
        ExclusionReason.NOTEBOOK_OUTPUT,
    )
)


class FileAttributes(NamedTuple):
    """The `linguist-*` attributes of a changed file."""

    old: LinguistAttributes = LinguistAttributes()
    """Those of the old path at the base."""
    base: LinguistAttributes = LinguistAttributes()
    """Those of the new path at the base."""
    head: LinguistAttributes = LinguistAttributes()
    """Those of the new path at the head."""

    @property
    def exclusion_reason(self) -> str | None:
        """The reason at the head, but only if the base has one too, so that a change cannot exclude its own code."""
        return self.head.exclusion_reason if self.base.exclusion_reason or self.old.exclusion_reason else None

    @property
    def disabled_reasons(self) -> frozenset[str]:
        # A union is a new set even if it is empty, and the cache of `classify_path` would keep one for each file.
        base, head = self.base.disabled_reasons, self.head.disabled_reasons
        return base | head if head else base


class ContentReasons(NamedTuple):
    """The exclusion reasons that a file's content gives it before and after a change."""

    old: ExclusionReason | None
    new: ExclusionReason | None


def is_in_scope(path: str, path_filters: tuple[str, ...]) -> bool:
    """Return whether `path` or a directory above it matches one of `path_filters`, literally or as a glob.

    Every path is in scope if `path_filters` is empty.
    """
    return not path_filters or any(
        path == path_filter
        or path.startswith(path_filter + "/")
        or fnmatchcase(path, path_filter)
        or fnmatchcase(path, path_filter + "/*")
        for path_filter in path_filters
    )


def classify_by_path(
    path: str, settings: Settings, attributes: FileAttributes | None = None
) -> ExclusionReason | None:
    """Return the first reason that `settings`, the built-in path rules or `attributes` give for `path`."""
    if settings.always_rank.match(path):
        return None
    if settings.ignore.match(path):
        return ExclusionReason.IGNORED
    if attributes:
        reason = classify_path(path, attributes.disabled_reasons) or attributes.exclusion_reason
    else:
        reason = classify_path(path)
    return ExclusionReason(reason) if reason else None


def classify_by_entry(entry: DiffEntry) -> ExclusionReason | None:
    """Return the reason for an `entry` whose modes, paths and blob ids show that it adds no lines."""
    if (entry.mode if entry.path else entry.old_mode) == _SUBMODULE_MODE:
        return ExclusionReason.SUBMODULE
    if entry.path is None:
        return ExclusionReason.DELETED
    if entry.mode == _SYMLINK_MODE:
        return ExclusionReason.SYMLINK
    if entry.blob == entry.old_blob:
        return ExclusionReason.MODE_CHANGE if entry.path == entry.old_path else ExclusionReason.RENAMED
    return None


def is_promoted(entry: DiffEntry, attributes: FileAttributes, settings: Settings) -> bool:
    """Return whether a rename or a type change makes `entry` production code, which is then ranked as new."""
    old_path, path = entry.old_path, entry.path
    if not (old_path and path) or entry.mode in (_SUBMODULE_MODE, _SYMLINK_MODE):
        return False
    if entry.old_mode in (_SUBMODULE_MODE, _SYMLINK_MODE):
        return True
    if old_path == path or classify_by_path(path, settings, attributes):
        return False
    old_attributes = FileAttributes(attributes.old, attributes.old, attributes.old)
    was_excluded = classify_by_path(old_path, settings, old_attributes) is not None
    return was_excluded or is_activated_by_rename(old_path, path)


def get_disabled_reasons(path: str, attributes: FileAttributes, settings: Settings) -> frozenset[str]:
    """Return the reasons that `settings` or `attributes` disable for `path`, whatever its content is."""
    return _OVERRIDABLE_CONTENT_REASONS if settings.always_rank.match(path) else attributes.disabled_reasons


def classify_by_content(
    path: str, old_text: bytes, hunks: list[Hunk], disabled_reasons: frozenset[str]
) -> ContentReasons:
    """Classify `old_text` and the result of applying `hunks` to it.

    A hand-written file never becomes generated or minified, since adding a banner must not hide a change.
    """
    if not hunks:
        return ContentReasons(None, ExclusionReason.EMPTY)
    old_reason = content_rules.classify_content(path, old_text, disabled_reasons) if old_text else None
    was_hand_written = bool(old_text) and not old_reason
    added_text = b"".join([line for hunk in hunks for line in hunk.added])
    may_be_non_text = b"\0" in added_text or added_text.startswith(content_rules.LFS_POINTER_PREFIX)
    # Nearly every file was hand-written and is still text, which saves building its new text.
    if not was_hand_written or may_be_non_text:
        new_reason = content_rules.classify_content(path, apply_hunks(old_text, hunks), disabled_reasons)
        if not was_hand_written or new_reason in content_rules.NON_TEXT_REASONS:
            return ContentReasons(old_reason, new_reason)
    # Line endings matter in a script: a carriage return after the shebang breaks it.
    if not old_text.startswith(b"#!") and all(map(_is_line_ending_change, hunks)):
        return ContentReasons(None, ExclusionReason.LINE_ENDINGS)
    return ContentReasons(None, None)


def _is_line_ending_change(hunk: Hunk) -> bool:
    return len(hunk.added) == len(hunk.removed) and all(
        new_line.removesuffix(b"\r") == old_line.removesuffix(b"\r")
        for old_line, new_line in zip(hunk.removed, hunk.added, strict=True)
    )
