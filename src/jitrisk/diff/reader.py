"""Reads the net change of commit ranges. Each file gets either a chunked diff or an exclusion reason."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from enum import Enum, auto

from jitrisk.diagnostics import MissingHistory
from jitrisk.diff import classification, content_rules
from jitrisk.diff.classification import FileAttributes
from jitrisk.diff.file_diffs import (
    FileDiff,
    build_file_diffs,
    build_line_based_diff,
    build_unchunked_diff,
    count_lines,
)
from jitrisk.diff.source_diffs import SourceDiff
from jitrisk.diff.text_diffs import iter_text_diffs
from jitrisk.errors import JitriskError
from jitrisk.exclusion import ExclusionReason
from jitrisk.git import log, objects
from jitrisk.git.attributes import LinguistAttributes, read_linguist_attributes
from jitrisk.git.hunks import Hunk, apply_hunks
from jitrisk.git.log import CommitDiff, DiffEntry
from jitrisk.git.repo import GitError, Repo
from jitrisk.history import renames
from jitrisk.history.timeline import CommitRange
from jitrisk.languages.path_rules import is_ambiguous_test_path
from jitrisk.named_tuple import NamedTuple
from jitrisk.settings import PathPatterns, Settings
from jitrisk.storage.cache import Cache
from jitrisk.text import encode
lazy from jitrisk.diff import notebooks

MAX_FILES = 100_000
# Move detection runs on batches of about this many changed lines, which bounds memory use for a huge change.
_MAX_BATCH_LINES = 100_000
_MAX_BATCH_BYTES = 32 << 20
MAX_PARSED_FILES = 200
MAX_PARSED_BYTES = 8 << 20
"""A change whose files to read exceed either limit has line-based chunks, and only byte equality collapses them."""
# If a change deletes more files than this, none of them is searched for moved code.
_MAX_DELETED_FILES = 200
_NO_ATTRIBUTES = FileAttributes()


class FileChange(NamedTuple):
    """One changed file."""

    path: str
    """The path at the head or, for a deleted file, at the base."""
    old_path: str | None
    """The path at the base. None for a new file, and for one that is ranked as new (see `ReplacedFile`)."""
    old_blob: str | None
    blob: str | None
    diff: FileDiff
    exclusion_reason: ExclusionReason | None
    """Why the file is not ranked. If set, `diff` has no chunks unless the file is critical."""
    is_critical: bool = False
    """Whether `path` or the file's path at the base matches the `critical` setting."""
    modes: tuple[str, str] = ("", "")
    """The git file modes at the base and at the head."""

    @property
    def blobs(self) -> tuple[str | None, str | None]:
        return self.old_blob, self.blob

    @property
    def renamed_from(self) -> str | None:
        return self.old_path if self.old_path != self.path else None


class ReplacedFile(NamedTuple):
    """A file version at the base that no `FileChange` is compared with.

    This happens when a file becomes production code and is ranked as new, or when another file takes its path.
    """

    deletion: FileChange
    """The old version, as a deleted file."""
    replaced_by: str
    """The path at the head of the file that replaced it."""


class Change(NamedTuple):
    """The net change of one commit range."""

    commit_range: CommitRange
    files: list[FileChange]
    """Every changed file within `Settings.paths`, or a sample of those files."""
    sample_weight: float
    """How many changed files each element of `files` represents: 1 unless `files` is a sample."""
    missing_history: MissingHistory
    has_missing_trees: bool
    """Whether the clone lacks tree objects, so that the changed files are unknown."""
    replaced_files: tuple[ReplacedFile, ...] = ()
    """In git's order. Always empty for a sample."""


class _Analysis(Enum):
    """How much is computed from the content of each file."""

    SIZES = auto()
    LINES = auto()
    """Feature units only, for the window."""
    SYNTAX = auto()


class _EntryGroup(NamedTuple):
    """The diff entries to read for one commit range."""

    entries: list[DiffEntry]
    attributes_by_path: dict[str, FileAttributes]


class _GroupResult(NamedTuple):
    files: list[FileChange]
    """One for each entry of the group, in the same order."""
    content_renames: dict[int, int]
    """Renames that git did not report, as the index of the source entry mapped to that of the target."""


class _ReadJob(NamedTuple):
    """A file that is classified by its path and diff entry, but not yet by its content."""

    file: FileChange
    needs_content: bool
    disabled_reasons: frozenset[str]
    """The exclusion reasons that the content must not give it."""
    new_size: int = 0
    """The size of the blob at the head, if the content is needed."""


class _FileContent(NamedTuple):
    old_text: bytes
    hunks: list[Hunk]


def read_changes(
    repo: Repo,
    commit_ranges: Sequence[CommitRange],
    settings: Settings,
    *,
    sample_size: int | None = None,
    cache: Cache | None = None,
    sizes_only: bool = False,
) -> list[Change]:
    """Return the change of each of `commit_ranges`.

    Pass all ranges in one call: each step starts one git process, however many files it covers.
    With `sample_size`, read at most that many files of each range, and none that its path excludes.
    With `sizes_only`, only count the changed lines, so that the diffs have no chunks.
    """
    repo.ensure_temp_directory()  # The diffs need it, and creating it later would restart `git cat-file`.
    is_sample = bool(sample_size)
    if is_sample:
        # A sample is never displayed, so excluded files need not be read even if they are critical.
        settings = settings._replace(critical=PathPatterns())
    analysis = _Analysis.SIZES if sizes_only else _Analysis.LINES if is_sample else _Analysis.SYNTAX

    git_diffs = list(log.iter_diffs(repo, [(commits.base, commits.head) for commits in commit_ranges]))
    diffs = renames.add_exact_renames(repo, git_diffs)
    candidate_lists = [_list_candidates(diff, settings, is_sample=is_sample) for diff in diffs]
    groups = [_EntryGroup(candidates[:sample_size], {}) for candidates in candidate_lists]
    has_all_attributes = True
    try:
        groups = _attach_attributes(repo, groups, commit_ranges, trust_head=is_sample)
    except GitError:  # A partial clone may lack the `.gitattributes` blobs.
        has_all_attributes = False
    file_lists = _read_groups_with_renames(repo, groups, settings, analysis, cache or Cache(None))

    changes = []
    for commit_range, git_diff, diff, candidates, files in zip(
        commit_ranges, git_diffs, diffs, candidate_lists, file_lists, strict=True
    ):
        sample_weight = len(candidates) / len(files) if files else 1.0
        missing_history = commit_range.missing_history
        has_all_blobs = all(file.exclusion_reason != ExclusionReason.CONTENT_MISSING for file in files)
        if not (diff and diff.is_complete and has_all_attributes and has_all_blobs):
            missing_history |= MissingHistory.PARTIAL
        has_missing_trees = diff is None
        replaced_files = tuple(_iter_replaced_files(git_diff, files)) if git_diff and not is_sample else ()
        changes.append(
            Change(commit_range, files, sample_weight, missing_history, has_missing_trees, replaced_files)
        )
    return changes


def _iter_replaced_files(git_diff: CommitDiff, files: list[FileChange]) -> Iterator[ReplacedFile]:
    """Yield each old version that `git_diff` pairs with one of `files`, but that none of them is compared with."""
    paths = {file.path for file in files}
    compared_paths = {file.old_path for file in files}
    for entry in git_diff.entries:
        old_path = entry.old_path
        if old_path and old_path not in compared_paths and entry.path and entry.path in paths:
            reason, modes = ExclusionReason.DELETED, (entry.old_mode, "")
            deletion = FileChange(old_path, old_path, entry.old_blob, None, FileDiff(), reason, modes=modes)
            yield ReplacedFile(deletion, replaced_by=entry.path)


def _list_candidates(diff: CommitDiff | None, settings: Settings, *, is_sample: bool) -> list[DiffEntry]:
    """Return the entries of `diff` within `settings.paths`.

    With `is_sample`, return only those that are not excluded yet, in a deterministic pseudorandom order.
    """
    if diff is None:
        return []
    entries = [
        entry for entry in diff.entries if classification.is_in_scope(entry.effective_path, settings.paths)
    ]
    if is_sample:
        rankable_entries = (
            entry
            for entry in entries
            if not classification.classify_by_path(entry.effective_path, settings)
            and not classification.classify_by_entry(entry)
        )
        return sorted(rankable_entries, key=lambda entry: zlib.crc32(encode(entry.effective_path)))
    if len(entries) > MAX_FILES:
        raise JitriskError(
            f"the change has {len(entries):,} files, and the limit is {MAX_FILES:,}. "
            "Rank a part of it with `-- PATH`."
        )
    return entries


def _attach_attributes(
    repo: Repo, groups: list[_EntryGroup], commit_ranges: Sequence[CommitRange], *, trust_head: bool
) -> list[_EntryGroup]:
    """Return `groups` with the `.gitattributes` values of their paths.

    With `trust_head`, which suits changes that are already merged, use only the values at each range's head.
    """

    def list_lookups(entry: DiffEntry, commit_range: CommitRange) -> list[tuple[str, str]]:
        """Return the (commit, path) that supplies each field of `FileAttributes`, with "" for a missing part."""
        path = entry.effective_path
        if trust_head:
            return [(commit_range.head, path)] * len(FileAttributes._fields)
        base = commit_range.base or ""
        return [(base, entry.old_path or ""), (base, path), (commit_range.head, path)]

    lookups_by_group = [
        {entry.effective_path: list_lookups(entry, commit_range) for entry in group.entries}
        for group, commit_range in zip(groups, commit_ranges, strict=True)
    ]
    valid_lookups = {
        (commit, path)
        for lookups_by_path in lookups_by_group
        for lookups in lookups_by_path.values()
        for commit, path in lookups
        if commit and path
    }
    values = read_linguist_attributes(repo, valid_lookups)
    if not values:
        return groups

    def build_attributes(lookups: list[tuple[str, str]]) -> FileAttributes:
        return FileAttributes(*(values.get(lookup, LinguistAttributes()) for lookup in lookups))

    return [
        _EntryGroup(group.entries, {path: build_attributes(keys) for path, keys in lookups_by_path.items()})
        for group, lookups_by_path in zip(groups, lookups_by_group, strict=True)
    ]


def _read_groups_with_renames(
    repo: Repo,
    groups: list[_EntryGroup],
    settings: Settings,
    analysis: _Analysis,
    cache: Cache,
) -> list[list[FileChange]]:
    """Return the files of each group.

    Some renames show only in the content, as when two files swap paths. A group that has any is read
    a second time, with each renamed file compared with its real source.
    """
    results = _read_groups(repo, groups, settings, analysis, cache)
    corrected_groups = {
        index: group._replace(entries=renames.apply_renames(group.entries, result.content_renames))
        for index, (group, result) in enumerate(zip(groups, results, strict=True))
        if result.content_renames
    }
    corrected_results = _read_groups(repo, list(corrected_groups.values()), settings, analysis, cache)
    for index, result in zip(corrected_groups, corrected_results, strict=True):
        results[index] = result
    return [result.files for result in results]


def _read_groups(
    repo: Repo,
    groups: list[_EntryGroup],
    settings: Settings,
    analysis: _Analysis,
    cache: Cache,
) -> list[_GroupResult]:
    """Classify and diff the entries of `groups`."""
    job_lists = [_create_jobs(group, settings, analysis) for group in groups]
    required_blobs = {blob for jobs in job_lists for job in jobs for blob in _list_required_blobs(job)}
    blob_sizes = objects.get_blob_sizes(repo, required_blobs)
    job_lists = [[_apply_size_limit(job, blob_sizes) for job in jobs] for jobs in job_lists]

    blob_pairs = [job.file.blobs for jobs in job_lists for job in jobs if job.needs_content]
    with closing(iter_text_diffs(repo, blob_pairs)) as text_diffs:
        contents = map(_FileContent._make, text_diffs)
        return [_run_jobs(jobs, contents, analysis, cache) for jobs in job_lists]


def _run_jobs(
    jobs: list[_ReadJob],
    contents: Iterator[_FileContent],
    analysis: _Analysis,
    cache: Cache,
) -> _GroupResult:
    """Process one group's `jobs`, consuming one item of `contents` for each job with `needs_content`."""
    # Rename detection is quadratic in the number of files.
    should_detect_renames = analysis is not _Analysis.LINES and 1 < len(jobs) <= renames.MAX_REWRITES
    files = [job.file for job in jobs]
    rewrites = {}
    new_sizes = [job.new_size for job in jobs if job.needs_content and job.file.blob]
    use_parser = len(new_sizes) <= MAX_PARSED_FILES and sum(new_sizes) <= MAX_PARSED_BYTES
    batch: dict[int, SourceDiff] = {}
    batch_line_count = batch_byte_count = 0
    for index, job in enumerate(jobs):
        if job.needs_content:
            content = next(contents)
            file, source = _process_content(job, content, analysis)
            files[index] = file
            is_rename_candidate = should_detect_renames and not file.exclusion_reason
            if is_rename_candidate and (rewrite := renames.detect_rewrite(content.old_text, content.hunks)):
                rewrites[index] = rewrite
            if source:
                batch[index] = source
                batch_line_count += source.changed_line_count
                batch_byte_count += len(source.old_source) + job.new_size
        is_full = batch_line_count > _MAX_BATCH_LINES or batch_byte_count > _MAX_BATCH_BYTES
        if batch and (is_full or index == len(jobs) - 1):
            diffs = build_file_diffs(list(batch.values()), cache, use_parser=use_parser)
            for file_index, source in batch.items():
                if source.is_ranked:
                    files[file_index] = files[file_index]._replace(diff=diffs[source.path])
            batch, batch_line_count, batch_byte_count = {}, 0, 0
    return _GroupResult(files, renames.find_similar_renames(rewrites))


def _create_jobs(group: _EntryGroup, settings: Settings, analysis: _Analysis) -> list[_ReadJob]:
    jobs = [
        _create_job(entry, group.attributes_by_path.get(entry.effective_path, _NO_ATTRIBUTES), settings)
        for entry in group.entries
    ]
    return _mark_move_sources(jobs, settings) if analysis is _Analysis.SYNTAX else jobs


def _create_job(entry: DiffEntry, attributes: FileAttributes, settings: Settings) -> _ReadJob:
    """Classify `entry` without its content, and decide whether the content must be read."""
    path = entry.effective_path
    is_critical = any(name and settings.critical.match(name) for name in (entry.path, entry.old_path))
    if classification.is_promoted(entry, attributes, settings):
        entry = entry._replace(old_path=None, old_blob=None)
    entry_reason = classification.classify_by_entry(entry)
    reason = entry_reason or classification.classify_by_path(path, settings, attributes)
    modes = (entry.old_mode, entry.mode)
    file = FileChange(
        path, entry.old_path, entry.old_blob, entry.blob, FileDiff(), reason, is_critical, modes
    )

    has_changed_lines = entry_reason in (None, ExclusionReason.DELETED)
    # Reports give the size of a critical file even if it is excluded.
    needs_content = has_changed_lines and (is_critical or not reason or _is_ambiguous_test(file))
    return _ReadJob(file, needs_content, classification.get_disabled_reasons(path, attributes, settings))


def _mark_move_sources(jobs: list[_ReadJob], settings: Settings) -> list[_ReadJob]:
    """Set `needs_content` for deleted production files, since their code may have moved into a ranked file."""
    deleted_indexes = {
        index
        for index, job in enumerate(jobs)
        if job.file.exclusion_reason == ExclusionReason.DELETED
        and not classification.classify_by_path(job.file.path, settings)
    }
    if len(deleted_indexes) > _MAX_DELETED_FILES or all(job.file.exclusion_reason for job in jobs):
        return jobs
    return [
        job._replace(needs_content=True) if index in deleted_indexes else job
        for index, job in enumerate(jobs)
    ]


def _is_ambiguous_test(file: FileChange) -> bool:
    """Return whether `file` is excluded as a test by a name that production code can have too."""
    return file.exclusion_reason == ExclusionReason.TEST and is_ambiguous_test_path(file.path)


def _list_required_blobs(job: _ReadJob) -> list[str]:
    return [blob for blob in job.file.blobs if blob] if job.needs_content else []


def _apply_size_limit(job: _ReadJob, blob_sizes: dict[str, int]) -> _ReadJob:
    """Return `job`, changed so that it reads no blob that is too large or absent from `blob_sizes`.

    Requesting a blob that the clone lacks would terminate the git process that all jobs share.
    """
    file, blobs = job.file, _list_required_blobs(job)
    if any(blob not in blob_sizes for blob in blobs):
        reason = ExclusionReason.CONTENT_MISSING
    elif all(blob_sizes[blob] <= objects.MAX_FILE_BYTES for blob in blobs):
        return job._replace(new_size=blob_sizes.get(file.blob or "", 0))
    elif file.blob and blob_sizes[file.blob] <= objects.MAX_FILE_BYTES:  # Only the old version is too large.
        return job._replace(file=_discard_old_version(file), new_size=blob_sizes[file.blob])
    else:
        reason = ExclusionReason.TOO_LARGE
    # An excluded file that was to be read only for classification or move detection keeps its first reason.
    is_content_optional = _is_ambiguous_test(file) or (file.exclusion_reason and not file.is_critical)
    if not is_content_optional:
        file = file._replace(exclusion_reason=reason)
    return job._replace(file=file, needs_content=False)


def _discard_old_version(file: FileChange) -> FileChange:
    return file._replace(old_path=None, old_blob=None)


def _process_content(
    job: _ReadJob, content: _FileContent, analysis: _Analysis
) -> tuple[FileChange, SourceDiff | None]:
    """Return the file of `job` classified by `content`, and its source if it is chunked together with other files."""
    file = job.file
    old_text, hunks = content
    if _is_ambiguous_test(file) and content_rules.is_production_code(apply_hunks(old_text, hunks)):
        file = file._replace(exclusion_reason=None)
    old_reason, reason = classification.classify_by_content(file.path, old_text, hunks, job.disabled_reasons)

    if old_reason and not reason and file.blob:
        # The file is no longer generated, minified or binary. None of it was ever ranked, so rank it as new.
        new_lines = apply_hunks(old_text, hunks).split(b"\n")[:-1]
        file, old_text = _discard_old_version(file), b""
        if new_lines:
            hunks = [Hunk(1, [], 1, new_lines)]
        else:  # The metrics require every ranked file to have a changed line.
            hunks, reason = [], ExclusionReason.EMPTY

    is_notebook = file.blob and file.path.endswith(".ipynb")
    if is_notebook and not reason and ExclusionReason.NOTEBOOK_OUTPUT not in job.disabled_reasons:
        if code_cells := notebooks.extract_code_cells(old_text, hunks):
            old_text, hunks = code_cells
        else:
            reason = ExclusionReason.NOTEBOOK_OUTPUT

    file = file._replace(exclusion_reason=file.exclusion_reason or reason)
    if reason not in content_rules.NON_TEXT_REASONS and (file.is_critical or not file.exclusion_reason):
        if analysis is _Analysis.SIZES:
            return file._replace(diff=build_unchunked_diff(old_text, hunks)), None
        if analysis is _Analysis.LINES:
            return file._replace(diff=build_line_based_diff(file.path, old_text, hunks)), None
        return file, SourceDiff(
            file.path, old_text, hunks, is_new_file=not file.old_blob, new_size=job.new_size
        )
    if file.exclusion_reason == ExclusionReason.DELETED and not old_reason:
        move_source = SourceDiff(file.path, old_text, hunks, is_ranked=False)
        return file._replace(diff=FileDiff(count_lines(old_text))), move_source
    return file, None
