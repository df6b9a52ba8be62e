"""Reads the `linguist-*` attributes, which mark files as generated, vendored or documentation."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import batched
lazy import tempfile

from jitrisk.exclusion import ExclusionReason
from jitrisk.git import objects
from jitrisk.git.repo import Repo
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode, encode
lazy from jitrisk.git.temp_repo import init_temp_repo

_MAX_ATTRIBUTES_FILE_BYTES = 1 << 20
_WILDCARDS_TO_SLASHES = str.maketrans("*?", "//")
# Setting an attribute assigns its first reason. Unsetting it disables all of them, as in GitHub Linguist.
_REASONS_BY_ATTRIBUTE = {
    "linguist-generated": (ExclusionReason.GENERATED, ExclusionReason.MINIFIED, ExclusionReason.LOCK_FILE),
    "linguist-vendored": (ExclusionReason.VENDORED,),
    "linguist-documentation": (ExclusionReason.DOCS, ExclusionReason.EXAMPLE),
}


class LinguistAttributes(NamedTuple):
    exclusion_reason: ExclusionReason | None = None
    """The reason assigned by an attribute that is set."""
    disabled_reasons: frozenset[ExclusionReason] = frozenset()
    """The reasons that must not apply, because their attribute is explicitly unset."""


def read_linguist_attributes(
    repo: Repo, files: Collection[tuple[str, str]]
) -> dict[tuple[str, str], LinguistAttributes]:
    """Return the attributes of each (commit, path) in `files` that has any, as defined in that commit."""
    attribute_files = _find_attribute_files(repo, files)
    contents = list(objects.read_blobs(repo, set(attribute_files.values())))
    files = _select_possible_matches(files, contents)
    if not files:
        return {}
    attributes_by_file: dict[tuple[str, str], LinguistAttributes] = {}
    for prefixed_path, attribute, value in _run_check_attr(repo, attribute_files, files):
        commit, _, path = prefixed_path.partition("/")
        attributes = attributes_by_file.get((commit, path), LinguistAttributes())
        reasons = _REASONS_BY_ATTRIBUTE[attribute]
        if value in ("set", "true"):
            attributes_by_file[commit, path] = attributes._replace(exclusion_reason=reasons[0])
        elif value in ("unset", "false"):
            disabled_reasons = attributes.disabled_reasons.union(reasons)
            attributes_by_file[commit, path] = attributes._replace(disabled_reasons=disabled_reasons)
    return attributes_by_file


def _select_possible_matches(
    files: Collection[tuple[str, str]], contents: Iterable[bytes]
) -> Collection[tuple[str, str]]:
    """Return those `files` to which the `.gitattributes` files with `contents` may assign a `linguist-*` value.

    A pattern matches only paths that contain its literal parts. That rules out most paths, and so saves the
    four git processes of an exact answer.
    """
    literals = set()
    for line in decode(b"\n".join(contents)).split("\n"):
        if any(attribute in line for attribute in _REASONS_BY_ATTRIBUTE):
            pattern = line.split()[0].lower()
            if not pattern.isascii() or not set(pattern).isdisjoint(
                '"[\\'
            ):  # A quote, class, macro or escape.
                return files
            literals.add(max(pattern.translate(_WILDCARDS_TO_SLASHES).split("/"), key=len))
    return [(commit, path) for commit, path in files if any(map(path.lower().__contains__, literals))]


def _find_attribute_files(repo: Repo, files: Collection[tuple[str, str]]) -> dict[str, str]:
    """Return the blob id, keyed by `commit:path`, of each `.gitattributes` file that applies to `files`."""
    names = {
        f"{commit}:{directory}.gitattributes"
        for commit, path in files
        for directory in _iter_parent_directories(path)
    }
    blobs = objects.lookup_blobs(repo, names)
    return {name: blob for name, (blob, size) in blobs.items() if size < _MAX_ATTRIBUTES_FILE_BYTES}


def _run_check_attr(
    repo: Repo, attribute_files: Mapping[str, str], files: Collection[tuple[str, str]]
) -> Iterator[tuple[str, ...]]:
    """Return (`commit/path`, attribute, value) for each of `files` and each `linguist-*` attribute."""
    # One index holds the attribute files of all commits, each under a directory named after its commit.
    # The index is in a temporary repository, so that the local `.git/info/attributes` does not apply.
    env = init_temp_repo(repo, tempfile.mkdtemp(dir=repo.ensure_temp_directory()))
    index_entries = "".join(
        f"100644 {blob}\t{name.replace(':', '/', 1)}\0" for name, blob in attribute_files.items()
    )
    repo.run("update-index", "-z", "--index-info", input=encode(index_entries), env=env)
    paths = encode("".join(f"{commit}/{path}\0" for commit, path in files))
    output = repo.run("check-attr", "--cached", "--stdin", "-z", *_REASONS_BY_ATTRIBUTE, input=paths, env=env)
    return batched(decode(output).split("\0")[:-1], 3, strict=True)


def _iter_parent_directories(path: str) -> Iterator[str]:
    """Yield the ancestors of `path` as prefixes (`""`, `"a/"`, `"a/b/"`), while `cat-file` can parse them."""
    directory = ""
    yield directory
    for name in path.split("/")[:-1]:
        if "\n" in name or name in (".", ".."):
            return
        directory += name + "/"
        yield directory
