"""Finds the uses of one definition by the scope rules of its language. An ambiguous name has no uses."""

import builtins
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from posixpath import basename, dirname

from jitrisk.checks import imports
from jitrisk.checks.imports import get_family, get_module_name
from jitrisk.checks.symbols.changed_lines import ChangedLines
from jitrisk.checks.symbols.definitions import Symbol, get_owner
from jitrisk.checks.symbols.head_tree import HeadTree, SourceFile, get_search_word
from jitrisk.languages.occurrences import Occurrence, Role, is_optional_import, iter_ancestor_nodes
from jitrisk.languages.structure import Import
from jitrisk.named_tuple import NamedTuple

MAX_PARSED_FILES = 300
"""A name that occurs in more files of its scope is too common to be unambiguous."""
_MAX_REEXPORT_DEPTH = 3
_HEADER_EXTENSIONS = (".h", ".hh", ".hpp", ".hxx")
_SELF_RECEIVERS = frozenset(("self", "this", "cls", "Self", "$this", "static", "self.class"))
_IMPLICIT_SELF_FAMILIES = (imports.JVM, imports.CSHARP, imports.SWIFT, imports.RUBY, imports.C)
MODULE_FAMILIES = (imports.PYTHON, imports.JAVASCRIPT, imports.RUST)
"""In these, a file is a module, and other files must import its names."""
# Names that the runtime also provides, so that removing a substitute for one breaks nothing.
_BUILTIN_NAMES = {
    imports.PYTHON: " ".join([*dir(builtins), "__path__ __file__ __version__"]),
    imports.JAVASCRIPT: "require module exports __dirname __filename process Buffer URL URLSearchParams fetch crypto "
    "performance Promise Map Set WeakMap Symbol Error Event EventTarget AbortController AbortSignal Blob File FormData "
    "Headers Request Response TextDecoder TextEncoder WebSocket Worker ReadableStream structuredClone atob btoa "
    "setTimeout setImmediate queueMicrotask requestAnimationFrame requestIdleCallback IntersectionObserver "
    "ResizeObserver console window document navigator location history global globalThis self name Omit Awaited "
    "NoInfer toString valueOf",
    imports.GO: "_ any min max clear comparable len cap copy new close delete error print println",
    imports.RUST: "Result Option Box Vec String drop default from into clone fmt to_string to_owned try_from",
    imports.JVM: "toString equals hashCode clone values valueOf",
    imports.RUBY: "new name to_s inspect hash format class send freeze dup to_h to_json as_json",
    imports.C: "strlcpy strlcat strdup strndup strnlen strsep strcasestr memmem memrchr getline asprintf vasprintf "
    "reallocarray setns gettid errno bool min max",
}


class Use(NamedTuple):
    file: SourceFile
    occurrence: Occurrence


class UseFinder:
    """Finds the uses of `symbol`, which the file `path` defines or defined, outside `changed_lines`.

    `files` are those of the same language family that contain its name. With `is_partial`, they are only
    some of very many, so the name must be assumed to have other definitions.
    """

    def __init__(
        self,
        tree: HeadTree,
        path: str,
        symbol: Symbol,
        files: Sequence[SourceFile],
        changed_lines: ChangedLines,
        *,
        is_partial: bool = False,
    ) -> None:
        self._is_partial = is_partial
        self._tree, self._path, self._symbol, self._is_changed = tree, path, symbol, changed_lines.is_changed
        self._name, self._family = symbol.name, get_family(path)
        self._is_removed = symbol.header_range is None
        self._files = sorted(files, key=lambda file: file.path != path)
        self._is_builtin = (
            self._family is not None and symbol.name in _BUILTIN_NAMES.get(self._family, "").split()
        )
        self._has_binding: dict[str, bool] = {}

    def find_uses(self) -> list[Use]:
        if self._family is imports.RUBY and not self._symbol.is_function:
            uses = self._find_ruby_constant_uses()
        elif self._is_removed and self._symbol.may_be_external:
            uses = []
        elif self._family is imports.GO:
            uses = self._find_go_uses()
        elif self._symbol.owner:
            uses = self._find_member_uses()
        elif self._family in MODULE_FAMILIES:
            uses = self._find_module_uses()
        else:
            uses = self._find_global_uses()
        return uses

    def _select_unchanged(self, files: Sequence[SourceFile]) -> list[SourceFile]:
        """Return those of `files` that have the name on an unchanged line. No others need parsing to find uses."""
        word = get_search_word(self._name)
        return [
            file
            for file in files
            if any(not self._is_changed(file.path, line) for line, _ in file.positions.get(word, ()))
        ][:MAX_PARSED_FILES]

    def _iter_uses(self, files: Sequence[SourceFile]) -> Iterator[Use]:
        """Yield each unchanged reference to the name or import of it, whatever it resolves to."""
        for file in self._select_unchanged(files):
            for occurrence in file.list_occurrences(self._name):
                is_use = occurrence.role in (Role.REFERENCE, Role.IMPORT)
                if is_use and not self._is_changed(file.path, occurrence.line):
                    yield Use(file, occurrence)

    def _list_bindings(self, file: SourceFile) -> list[Occurrence]:
        """Return the bindings of the name in `file`, except the definition itself if it still exists."""
        is_own_file = file.path == self._path and not self._is_removed
        return [
            occurrence
            for occurrence in file.list_occurrences(self._name)
            if occurrence.role is Role.BINDING and (occurrence.is_local or not is_own_file)
        ]

    def _is_defined_in(self, files: Sequence[SourceFile], *, includes_members: bool = True) -> bool:
        """Return whether one of `files` may define the name for other files."""
        if self._is_partial and files is self._files:
            return True
        return len(files) > MAX_PARSED_FILES or any(
            file.parsed is None
            or any(
                includes_members if item.is_member else not item.is_local
                for item in self._list_bindings(file)
            )
            for file in files
        )

    def _is_free(self, use: Use) -> bool:
        """Return whether `use` is an unqualified name that its file does not bind."""
        occurrence = use.occurrence
        if (
            occurrence.role is not Role.REFERENCE
            or occurrence.is_member
            or (self._is_builtin and self._is_removed)
        ):
            return False
        if use.file.path not in self._has_binding:
            self._has_binding[use.file.path] = any(
                not item.is_member for item in self._list_bindings(use.file)
            )
        return not self._has_binding[use.file.path]

    def _find_imports(self, file: SourceFile, local_name: str) -> list[tuple[Import, str]]:
        """Return each import that binds `local_name` in `file`, with the imported name."""
        return file.imports_by_local_name.get(local_name, [])

    # Python, JavaScript and Rust

    def _find_module_uses(self) -> list[Use]:
        own_files = [file for file in self._files if file.path == self._path]
        module_name = get_module_name(self._path)
        directory_names = {module_name, *dirname(self._path).split("/")[-2:]} - {"", "src"}
        importers = [
            file
            for file in self._files
            if file.path.startswith(dirname(self._path)) or any(name in file.text for name in directory_names)
        ]
        # CommonJS exports a name as a member of `exports`.
        is_commonjs = self._family is imports.JAVASCRIPT and any(file.is_commonjs for file in own_files)
        if self._is_removed and self._is_defined_in(own_files, includes_members=is_commonjs):
            return []
        uses = [use for use in self._iter_uses(importers) if self._is_module_use(use)]
        return [] if uses and self._is_removed and self._is_still_provided() else uses

    def _is_still_provided(self) -> bool:
        """Return whether the module may provide the name although it no longer defines it."""
        module = self._tree.read_file(self._path)
        if module.has_dynamic_exports:
            return True
        if any(not _is_in_inner_scope(statement) for statement, _ in self._find_imports(module, self._name)):
            return True
        for statement, _ in self._find_imports(module, "*"):
            paths = (
                [] if _is_in_inner_scope(statement) else self._resolve(module, statement, statement.module)
            )
            is_library = not paths and not _is_in_inner_scope(statement)
            if is_library or (paths and self._is_defined_in(self._files, includes_members=False)):
                return True
        submodule = f"{dirname(self._path)}/{self._name}"
        is_package = basename(self._path) == "__init__.py"
        return is_package and bool(self._tree.index.find_files(submodule, (".py", "/__init__.py")))

    def _is_module_use(self, use: Use) -> bool:
        file, occurrence = use
        if occurrence.role is Role.IMPORT:
            return any(
                _is_in_import(statement, occurrence)
                and not is_optional_import(statement.node)
                and self._is_exported_by(self._resolve(file, statement, statement.module))
                for statement in file.imports_by_name.get(self._name, ())
            )
        if occurrence.receiver is not None:
            return self._is_exported_by(self._resolve_receiver(file, occurrence))
        if not self._is_free(use):
            return False
        if named_imports := self._find_imports(file, self._name):
            return any(
                name == self._name and self._is_exported_by(self._resolve(file, statement, statement.module))
                for statement, name in named_imports
            )
        if file.path == self._path:
            return True
        has_wildcard = self._family is not imports.JAVASCRIPT and self._find_imports(file, "*")
        return bool(has_wildcard) and self._is_exported_by([file.path])

    def _resolve(self, file: SourceFile, statement: Import, module: str) -> list[str]:
        if self._family is imports.RUST and _is_in_inline_module(statement):
            module = "self" + module.removeprefix("super") if module.startswith("super") else module
        return self._tree.index.resolve(file.path, module)

    def _resolve_receiver(self, file: SourceFile, occurrence: Occurrence) -> list[str]:
        """Return the files of the module that qualifies `occurrence`, if its receiver is a module."""
        receiver = occurrence.receiver or ""
        separator = "::" if self._family is imports.RUST else "."
        if self._family is imports.RUST and not (
            occurrence.node.prev_sibling and occurrence.node.prev_sibling.type == "::"
        ):
            return []
        first, _, remainder = receiver.partition(separator)
        suffix = separator + remainder if remainder else ""
        statements = self._find_imports(file, first)
        if self._family is imports.RUST and not statements:
            is_inline = any(node.type == "mod_item" for node in iter_ancestor_nodes(occurrence.node))
            return self._tree.index.resolve(
                file.path, "self" if is_inline and receiver == "super" else receiver
            )
        if not statements or (self._family is not imports.RUST and file.is_rebound(first)):
            return []
        statement, name = statements[0]
        module = statement.module
        if self._family is imports.JAVASCRIPT:
            return [] if name or remainder else self._resolve(file, statement, module)
        if name:
            module += ("" if module.endswith(".") else separator) + name
        elif module.partition(".")[0] == first:  # `import a.b` binds `a`.
            module = first
        return self._resolve(file, statement, module + suffix)

    def _is_exported_by(self, paths: Sequence[str], depth: int = 0) -> bool:
        """Return whether `paths` is the symbol's module, or passes on its names with a wildcard import."""
        if len({path.rpartition(".")[0] for path in paths}) != 1 or depth > _MAX_REEXPORT_DEPTH:
            return False
        if self._path in paths:
            return not (
                self._is_removed and paths[1:]
            )  # A stub file or a platform's variant may define the name.
        if depth and not self._path.startswith(dirname(paths[0])):
            return False
        module = self._tree.read_file(paths[0])
        if "*" not in module.text or self._find_imports(module, self._name):
            return False
        return (
            any(
                self._is_exported_by(self._resolve(module, statement, statement.module), depth + 1)
                for statement, _ in self._find_imports(module, "*")
            )
            and not self._has_other_definition
        )

    @cached_property
    def _has_other_definition(self) -> bool:
        return self._is_defined_in(self._files, includes_members=False)

    # Go

    def _find_go_uses(self) -> list[Use]:
        directory = dirname(self._path)
        package_files = [file for file in self._files if dirname(file.path) == directory]
        if self._symbol.owner:
            # Only its own package can call an unexported method, or declare another member of that name.
            if not self._name[0].islower():
                return [] if self._is_removed else self._find_member_uses()
            uses = [use for use in self._iter_uses(package_files) if use.occurrence.receiver is not None]
            return [] if uses and self._is_defined_in(package_files) else uses
        uses = [
            use
            for use in self._iter_uses(package_files)
            if self._is_free(use) and use.file.namespace == self._symbol.namespace
            if not (self._find_imports(use.file, ".") or self._find_imports(use.file, self._name))
        ]
        if self._name[0].isupper():
            importers = [file for file in self._files if f'{basename(directory)}"' in file.text]
            uses += filter(self._is_go_package_use, self._iter_uses(importers))
        return [] if uses and self._is_defined_in(package_files, includes_members=False) else uses

    def _is_go_package_use(self, use: Use) -> bool:
        receiver = use.occurrence.receiver or ""
        return any(
            dirname(path) == dirname(self._path) and not use.file.is_rebound(receiver)
            for statement, _ in self._find_imports(use.file, receiver)
            for path in self._resolve(use.file, statement, statement.module)[:1]
        )

    # Languages with global names or namespaces

    def _find_global_uses(self) -> list[Use]:
        is_file_local = self._symbol.is_private and not self._path.endswith(_HEADER_EXTENSIONS)
        files = [file for file in self._files if file.path == self._path] if is_file_local else self._files
        visible_files = [file for file in files if self._symbol.namespace in file.text]
        uses = [use for use in self._iter_uses(visible_files) if self._is_global_use(use)]
        if self._is_partial:
            files = self._files
        elif self._family is not imports.C:
            files = [file for file in self._files if file.namespace == self._symbol.namespace]
        elif self._is_removed and any(file.path.endswith(_HEADER_EXTENSIONS) for file in self._files):
            files = self._files  # A header can provide what was a static function.
        return [] if uses and self._is_defined_in(files, includes_members=False) else uses

    def _is_global_use(self, use: Use) -> bool:
        file, occurrence = use
        if self._family is imports.C:
            # Outside a function or an initializer, it may be a definition that a macro hides from the parser.
            ancestors = iter_ancestor_nodes(occurrence.node)
            is_in_code = any(node.type in ("compound_statement", "initializer_list") for node in ancestors)
            return (is_in_code or occurrence.node.type == "type_identifier") and self._is_free(use)
        statements = file.imports_by_name.get(self._name, ())
        if any(statement.module == self._symbol.namespace for statement in statements):
            # The `deletion` check reports the import of a deleted file.
            is_reported = (
                get_module_name(self._path) == self._name and self._path not in self._tree.index.paths
            )
            return not is_reported and (occurrence.role is Role.IMPORT or self._is_free(use))
        if occurrence.receiver is not None:
            return occurrence.receiver.lstrip("\\") == self._symbol.namespace != ""
        return (
            self._is_free(use)
            and not self._find_imports(file, self._name)
            and self._is_namespace_visible(file)
        )

    def _is_namespace_visible(self, file: SourceFile) -> bool:
        """Return whether `file` can use the names of the symbol's namespace without naming them in an import."""
        namespace = self._symbol.namespace
        return file.namespace == namespace or any(
            statement.module == namespace and (not statement.names or statement.names[0][0] == "*")
            for statement in file.imports
        )

    def _find_ruby_constant_uses(self) -> list[Use]:
        owner = self._symbol.owner
        file_name = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", self._name).lower()
        is_autoloaded = get_module_name(self._path) == file_name and not re.search(
            r"(?:ext|patch|initializer)\w*/", self._path
        )
        if self._is_removed and self._symbol.may_be_external and not is_autoloaded:
            return []
        owner_declaration = rf"(?m)^\s*(?:class|module) (?:\w+::)*{re.escape(owner)}(?![\w:])"
        uses = [
            use
            for use in self._iter_uses(self._files)
            if (
                use.occurrence.receiver.rpartition("::")[2] == owner
                if use.occurrence.receiver is not None
                else not owner or re.search(owner_declaration, use.file.text)
            )
        ]
        if not uses or self._is_defined_in(self._files):
            return []
        # An autoloader defines a module for each directory.
        is_directory = f"{dirname(self._path)}/{file_name}" in self._tree.index.paths_by_directory
        return [] if is_directory and self._is_removed else uses

    # Members of classes

    def _find_member_uses(self) -> list[Use]:
        owner = self._symbol.owner
        if self._is_removed and self._is_builtin:
            return []
        files = [file for file in self._files if owner in file.text]
        uses = [use for use in self._iter_uses(files) if self._is_member_use(use)]
        if self._is_removed:
            return [] if uses and self._is_defined_in(self._files) else uses
        # A name of several words that nothing else defines is this method, whatever the type of its receiver.
        if re.search(r"[a-z](?:_[a-z]|[A-Z])", self._name) and not self._is_builtin:
            own_uses = set(uses)
            all_uses = [
                use for use in self._iter_uses(self._files) if use.occurrence.receiver or use in own_uses
            ]
            if (
                len(all_uses) > len(uses)
                and not self._symbol.may_be_external
                and not self._is_defined_in(self._files)
            ):
                return all_uses
        return uses

    def _is_member_use(self, use: Use) -> bool:
        file, occurrence = use
        owner, receiver = self._symbol.owner, occurrence.receiver
        if receiver in _SELF_RECEIVERS or (self._family in _IMPLICIT_SELF_FAMILIES and self._is_free(use)):
            if file.path != self._path or file.parsed is None or self._find_imports(file, self._name):
                return False
            definitions = (
                file.definitions_by_node_id.get(node.id) for node in iter_ancestor_nodes(occurrence.node)
            )
            functions = takewhile(lambda item: item.is_function, filter(None, definitions))
            return any(get_owner(file.parsed, item) == owner for item in functions)
        qualified_owner = f"{self._symbol.namespace}.{owner}"
        if receiver != owner and receiver != qualified_owner:
            return False
        return receiver == qualified_owner or file.path == self._path or self._is_owner_visible(file)

    def _is_owner_visible(self, file: SourceFile) -> bool:
        """Return whether the name of the symbol's class denotes that class in `file`, which is another file."""
        statements = self._find_imports(file, self._symbol.owner)
        if self._family in MODULE_FAMILIES:
            return any(
                self._path in self._resolve(file, statement, statement.module) for statement, _ in statements
            )
        if statements:
            return statements[0][0].module == self._symbol.namespace
        return self._is_namespace_visible(file) and not file.is_rebound(self._symbol.owner)


def _is_in_import(statement: Import, occurrence: Occurrence) -> bool:
    node = statement.node
    if (
        node.type == "call_expression" and node.parent
    ):  # The names of `require` are in the enclosing declarator.
        node = node.parent
    return node.start_byte <= occurrence.node.start_byte < node.end_byte


def _is_in_inline_module(statement: Import) -> bool:
    return any(node.type == "mod_item" for node in iter_ancestor_nodes(statement.node))


def _is_in_inner_scope(statement: Import) -> bool:
    ancestors = iter_ancestor_nodes(statement.node)
    return any(node.type in ("mod_item", "function_item") for node in ancestors)
