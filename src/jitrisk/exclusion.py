"""Why a changed file is listed but not ranked."""

from enum import StrEnum


class ExclusionReason(StrEnum):
    """The values are released: reports and the JSON key `set_aside` show them."""

    # Decided by the path or by `.gitattributes`.
    TEST = "test"
    EXAMPLE = "example"
    DOCS = "docs"
    TRANSLATION = "translation"
    VENDORED = "vendored"
    LOCK_FILE = "lock file"
    GENERATED = "generated"
    # Decided by the content.
    BINARY = "binary"
    MINIFIED = "minified"
    LFS_POINTER = "LFS pointer"
    EMPTY = "empty"
    LINE_ENDINGS = "line endings"
    NOTEBOOK_OUTPUT = "notebook output"
    FORMATTING_ONLY = "comments or formatting"
    # Decided by git's description of the change.
    DELETED = "deleted"
    RENAMED = "renamed"
    MODE_CHANGE = "mode change"
    SYMLINK = "symlink"
    SUBMODULE = "submodule"
    ALREADY_MERGED = "already landed"
    # Decided by the settings and the size limits.
    IGNORED = "ignored"
    TOO_LARGE = "too large"
    CONTENT_MISSING = "content missing"
