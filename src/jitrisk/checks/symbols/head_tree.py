"""The files of the repository after a change. Each is read and parsed only on demand."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from posixpath import basename, dirname

from jitrisk.checks.imports import FileIndex
from jitrisk.checks.sources import LineCounter, iter_committed_sources
from jitrisk.checks.symbols.definitions import read_namespace
from jitrisk.git import objects
from jitrisk.git.grep import MAX_GREP_WORDS, find_files_containing
from jitrisk.git.repo import Repo
from jitrisk.languages.occurrences import Occurrence, Role, classify_occurrence
from jitrisk.languages.parser import ParsedSource, parse_source
from jitrisk.languages.structure import Call, Definition, Import, list_calls, list_definitions, list_imports
from jitrisk.text import encode

_DYNAMIC_EXPORT = (
    r"(?m)^def __getattr__|\bglobals\(\)(?:\.update|\[.*\] =)|\bsys\.modules\[__name__|^[ \t]*include!"
    r"|\bexports = (?!\{)|\bexports = \{[^}]*\.\.\."
)


class SourceFile:
    """A file, with the positions of the searched `words` in it."""

    def __init__(self, path: str, text: str, words: Collection[str] = ()) -> None:
        self.path, self.text, self._words = path, text, words
        self._occurrences: dict[str, list[Occurrence]] = {}
        self._is_rebound: dict[str, bool] = {}

    @cached_property
    def positions(self) -> dict[str, list[tuple[int, int]]]:
        """The line and byte offset of each match of each word, also in comments and strings."""
        return self._find_positions(self._words) if self._words else {}

    def _find_positions(self, words: Collection[str]) -> dict[str, list[tuple[int, int]]]:
        text = encode(self.text).decode("latin-1")  # Each character is then one byte of the parsed source.
        pattern = "|".join(words) if len(words) <= MAX_GREP_WORDS else r"\w+"
        positions: dict[str, list[tuple[int, int]]] = {}
        line_counter = LineCounter(text)
        for match in re.finditer(rf"(?a)\b(?:{pattern})\b", text):
            if match[0] in words:
                positions.setdefault(match[0], []).append(
                    (line_counter.get_line(match.start()), match.start())
                )
        return positions

    @cached_property
    def parsed(self) -> ParsedSource | None:
        return parse_source(self.path, encode(self.text))

    @cached_property
    def imports(self) -> list[Import]:
        return list_imports(self.parsed) if self.parsed else []

    @cached_property
    def imports_by_name(self) -> dict[str, list[Import]]:
        """The imports by imported name."""
        index: dict[str, list[Import]] = {}
        for statement in self.imports:
            for name, _ in statement.names:
                index.setdefault(name, []).append(statement)
        return index

    @cached_property
    def imports_by_local_name(self) -> dict[str, list[tuple[Import, str]]]:
        """Each import with its imported name, by the name that it binds. That is `*` for a wildcard."""
        index: dict[str, list[tuple[Import, str]]] = {}
        for statement in self.imports:
            for name, local_name in statement.names:
                index.setdefault(local_name, []).append((statement, name))
        return index

    @cached_property
    def calls_by_offset(self) -> dict[int, Call]:
        """The calls by the byte offset of the callee's name."""
        return {call.name_node.start_byte: call for call in list_calls(self.parsed)} if self.parsed else {}

    @cached_property
    def definitions_by_node_id(self) -> dict[int, Definition]:
        return {item.node.id: item for item in list_definitions(self.parsed)} if self.parsed else {}

    @cached_property
    def has_dynamic_exports(self) -> bool:
        """Whether the module may provide names that its source does not show."""
        return bool(re.search(_DYNAMIC_EXPORT, self.text))

    @cached_property
    def is_commonjs(self) -> bool:
        return bool(re.search(r"\bexports(?:\.\w+)? =", self.text))

    def is_rebound(self, name: str) -> bool:
        """Return whether something other than an import, such as a local variable, binds `name` in the file."""
        if name not in self._is_rebound:
            import_lines = {statement.first_line for statement in self.imports}
            occurrences = self._classify(name, self._find_positions({get_search_word(name)}))
            self._is_rebound[name] = any(
                item.role is Role.BINDING and not item.is_member and item.line not in import_lines
                for item in occurrences
            )
        return self._is_rebound[name]

    @cached_property
    def namespace(self) -> str:
        return read_namespace(self.text)

    def list_occurrences(self, name: str) -> list[Occurrence]:
        """Return the identifiers that equal `name`. `get_search_word(name)` must be one of the file's words."""
        if name not in self._occurrences:
            self._occurrences[name] = self._classify(name, self.positions)
        return self._occurrences[name]

    def _classify(self, name: str, positions: Mapping[str, list[tuple[int, int]]]) -> list[Occurrence]:
        offsets = [offset for _, offset in positions.get(get_search_word(name), ())]
        if not (offsets and self.parsed):
            return []
        root = self.parsed.root
        return [item for offset in offsets if (item := classify_occurrence(root, offset, name))]


def get_search_word(name: str) -> str:
    """Return the longest word in `name`, which may also have characters such as `$`, `?` or `-`."""
    return max(re.findall(r"(?a)\w+", name), key=len, default="")


class HeadTree:
    def __init__(self, repo: Repo, commit: str) -> None:
        self._repo, self._commit = repo, commit
        self._files: dict[str, SourceFile] = {}
        self.read_go_modules = cache(self._read_go_modules)

    @cached_property
    def index(self) -> FileIndex:
        return FileIndex(list(objects.iter_paths(self._repo, self._commit)), self.read_go_modules)

    def search(self, words: Collection[str], suffixes: Collection[str]) -> list[SourceFile]:
        """Return the files that end with one of `suffixes` and contain one of `words`."""
        paths = find_files_containing(self._repo, self._commit, words, suffixes)
        return self._read_files([path for path in paths if path.isprintable()], frozenset(words))

    def read_file(self, path: str) -> SourceFile:
        """Return the file `path`, which is empty if it does not exist. Unless a search found it, it has no words."""
        if path not in self._files and not self._read_files([path], ()):
            self._files[path] = SourceFile(path, "")
        return self._files[path]

    def _read_files(self, paths: Sequence[str], words: Collection[str]) -> list[SourceFile]:
        sources = iter_committed_sources(self._repo, self._commit, paths)
        files = [SourceFile(path, text, words) for path, text in sources]
        self._files |= {file.path: file for file in files}
        return files

    def _read_go_modules(self) -> dict[str, str]:
        files = self._read_files([path for path in self.index.paths if basename(path) == "go.mod"], ())
        matches = ((re.search(r'(?m)^module\s+"?([^\s"]+)', file.text), file.path) for file in files)
        return {match[1]: dirname(path) for match, path in matches if match}
