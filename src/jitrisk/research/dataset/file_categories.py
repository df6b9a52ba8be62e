"""Computes the `kind` column, by which the cleaning rules remove tests, examples and other non-source files."""

from jitrisk.diff.classification import classify_by_path
from jitrisk.diff.source_files import is_source_file
from jitrisk.exclusion import ExclusionReason
from jitrisk.research.dataset.layout import SOURCE_CATEGORY
from jitrisk.settings import Settings

# These reasons describe the change or the clone. They do not determine the file's category.
_NON_CATEGORY_REASONS = (
    ExclusionReason.DELETED,
    ExclusionReason.RENAMED,
    ExclusionReason.MODE_CHANGE,
    ExclusionReason.EMPTY,
    ExclusionReason.CONTENT_MISSING,
)


def get_file_category(path: str, settings: Settings, exclusion_reason: str | None = None) -> str:
    """Return "source", "other", or the reason for which the ranking excludes the file at `path`.

    Pass the diff reader's `exclusion_reason` if the content was read. Otherwise the path alone decides.
    """
    if exclusion_reason and exclusion_reason not in _NON_CATEGORY_REASONS:
        return str(exclusion_reason)
    if not is_source_file(path, settings):
        return str(classify_by_path(path, settings) or "other")
    return str(exclusion_reason) if exclusion_reason == ExclusionReason.CONTENT_MISSING else SOURCE_CATEGORY
