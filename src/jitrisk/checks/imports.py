"""Resolves an import, from the file that contains it, to the files of a tree."""

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from posixpath import basename, dirname, join, normpath, splitext

from jitrisk.named_tuple import NamedTuple


class FileIndex:
    """The files of a tree. `read_go_modules` returns the directory of each Go module by its name."""

    def __init__(self, paths: Collection[str], read_go_modules: Callable[[], Mapping[str, str]]) -> None:
        self.paths = frozenset(paths)
        self.read_go_modules = read_go_modules

    def resolve(self, importer_path: str, module: str) -> list[str]:
        """Return the files that `module` may denote in `importer_path`. Empty for a library."""
        family = get_family(importer_path)
        return family.resolve(self, importer_path, module) if family and module else []

    def find_files(self, stem: str, suffixes: Collection[str]) -> list[str]:
        """Return the existing paths that consist of `stem` and one of `suffixes`."""
        return [path for suffix in suffixes if (path := normpath(stem + suffix).lstrip("/")) in self.paths]

    def find_by_suffix(self, stem: str, suffixes: Collection[str]) -> list[tuple[str, str]]:
        """Return the same as `find_files` below any directory, as pairs of that directory and the path."""
        return [pair for suffix in suffixes for pair in self._paths_by_suffix.get(stem + suffix, ())]

    @cached_property
    def _paths_by_suffix(self) -> dict[str, list[tuple[str, str]]]:
        index: dict[str, list[tuple[str, str]]] = {}
        for path in sorted(filter(get_family, self.paths)):
            for root in iter_ancestors(path):
                index.setdefault(path[len(root) :].lstrip("/"), []).append((root, path))
        return index

    @cached_property
    def paths_by_directory(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            index.setdefault(dirname(path), []).append(path)
        return index


class LanguageFamily(NamedTuple):
    """Languages whose files can import each other."""

    extensions: tuple[str, ...]
    resolve: Callable[[FileIndex, str, str], list[str]]


def get_family(path: str) -> LanguageFamily | None:
    return _FAMILIES_BY_EXTENSION.get(path[path.rfind(".") :])


def get_module_name(path: str) -> str:
    """Return the last component of an import of `path`. For example, it is `a` for `a.js` and `a/index.ts`."""
    name = basename(path).partition(".")[0]
    is_directory_module = name in ("index", "_index", "__init__", "mod") or path.endswith(".go")
    return basename(dirname(path)) if is_directory_module else name


def iter_ancestors(path: str) -> Iterator[str]:
    """Yield the directories that contain `path`, innermost first. The last is the root, `""`."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def is_python_package(index: FileIndex, directory: str) -> bool:
    return join(directory, "__init__.py") in index.paths


def _resolve_python(index: FileIndex, importer_path: str, module: str) -> list[str]:
    suffixes = ("/__init__.py", ".py", ".pyi", ".pyx", "/__init__.pyi")
    name = module.lstrip(".")
    stem = name.replace(".", "/")
    if level := len(module) - len(name):
        relative_stem = normpath(join("/", dirname(importer_path), "../" * (level - 1), stem))
        return index.find_files(relative_stem, suffixes if name else suffixes[:1])
    if name.partition(".")[0] in sys.stdlib_module_names:
        return []
    # An absolute import starts at a source root, which a directory with `__init__.py` is not.
    for ancestor in iter_ancestors(importer_path):
        for root in (ancestor, join(ancestor, "src"), join(ancestor, "lib")):
            is_root = not (root and is_python_package(index, root))
            if is_root and (paths := index.find_files(join(root, stem), suffixes)):
                return paths
    # A package may be installed from any directory, but a single file elsewhere is not on the path.
    candidates = index.find_by_suffix(stem, suffixes if "/" in stem else suffixes[:1])
    return [path for root, path in candidates if not is_python_package(index, root)]


def _resolve_javascript(index: FileIndex, importer_path: str, module: str) -> list[str]:
    extensions = (*JAVASCRIPT.extensions, ".d.ts")
    suffixes = ("", *extensions, *(f"/index{extension}" for extension in extensions))
    module = module.partition("?")[0]
    if module.startswith("."):
        stems = [normpath(join("/", dirname(importer_path), module))]
    elif alias := re.match(r"[@~]/|#/?|\$(?=lib/)", module):  # The usual aliases of the source root.
        roots = (join(root, name) for root in iter_ancestors(importer_path) for name in ("", "src"))
        stems = [join(root, module[alias.end() :]) for root in roots]
    else:  # With `baseUrl`, a path starts at a directory above the importer.
        stems = [join(root, module) for root in iter_ancestors(importer_path) if "/" in module[1:]]
    for stem in stems:
        # TypeScript imports `a.ts` by the name of its output, `a.js`.
        paths = index.find_files(stem, suffixes) or index.find_files(
            re.sub(r"\.[cm]?jsx?$", "", stem), (".ts", ".tsx", ".mts", ".cts", ".d.ts")
        )
        if paths:
            return paths
    return []


def _resolve_relative(index: FileIndex, importer_path: str, module: str, *suffixes: str) -> list[str]:
    return index.find_files(join("/", dirname(importer_path), module), suffixes)


def _resolve_suffix(index: FileIndex, stem: str, *suffixes: str) -> list[str]:
    return [path for _, path in index.find_by_suffix(stem, suffixes)]


def _resolve_include(index: FileIndex, importer_path: str, module: str) -> list[str]:
    """Only the build system knows the include directories, so any directory may be one."""
    return _resolve_relative(index, importer_path, module, "") or _resolve_suffix(index, module, "")


def _resolve_jvm(index: FileIndex, _importer_path: str, module: str) -> list[str]:
    top_level_class = re.match(r"(?:[a-z_]\w*\.)+[A-Z]\w*", module)
    return (
        _resolve_suffix(index, top_level_class[0].replace(".", "/"), *JVM.extensions)
        if top_level_class
        else []
    )


def _resolve_go(index: FileIndex, _importer_path: str, module: str) -> list[str]:
    modules = index.read_go_modules()
    for prefix in (module, *iter_ancestors(module)):
        # Without `go.mod`, a name that starts with a host is assumed to have the repository's root in it.
        if prefix in modules or (not modules and "." in prefix and prefix != module):
            directory = join(modules.get(prefix, ""), module[len(prefix) + 1 :]).rstrip("/")
            paths = index.paths_by_directory.get(directory, ())
            if sources := [path for path in paths if path.endswith(".go") and not path.endswith("_test.go")]:
                return sources
    return []


def _resolve_rust(index: FileIndex, importer_path: str, module: str) -> list[str]:
    first, *components = module.split("::")
    is_directory_module = basename(importer_path) in ("mod.rs", "lib.rs", "main.rs")
    directory = dirname(importer_path) if is_directory_module else splitext(importer_path)[0]
    if first == "crate":
        roots = [root for root in iter_ancestors(importer_path) if index.find_files(root, _RUST_CRATE_ROOTS)][
            :1
        ]
    elif first in ("self", "super"):
        roots, components = [directory], [first, *components]
    else:  # A child module, or a crate of the workspace. A file in `tests` or `bin` is the root of its own crate.
        is_crate_root = basename(dirname(importer_path)) in ("tests", "bin", "examples", "benches", "")
        roots = [join(directory, first), *([join(dirname(importer_path), first)] if is_crate_root else [])]
        for name in {first, first.replace("_", "-")}:
            roots += map(dirname, _resolve_suffix(index, name, "/src/lib.rs"))
    relative_path = "/".join({"self": ".", "super": ".."}.get(name, name) for name in components)
    stems = (normpath(join("/", root, relative_path)) for root in roots)
    candidates = (
        index.find_files(stem, (".rs", "/mod.rs")) or index.find_files(stem, _RUST_CRATE_ROOTS)
        for stem in stems
    )
    return next(filter(None, candidates), [])


def _resolve_ruby(index: FileIndex, importer_path: str, module: str) -> list[str]:
    """`module` starts with a dot if it is relative to the importer."""
    if module.startswith("."):
        return _resolve_relative(index, importer_path, module, "", ".rb")
    return _resolve_suffix(index, f"lib/{module}", "", ".rb")


def _resolve_php(index: FileIndex, importer_path: str, module: str) -> list[str]:
    if module.endswith(".php"):
        return _resolve_relative(index, importer_path, module.lstrip("/"), "") or index.find_files(
            module, [""]
        )
    # `composer.json` can map the first component of a namespace to any directory.
    _, *components = module.split("\\")
    return _resolve_suffix(index, "/".join(components), ".php") if components[1:] else []


def _resolve_lua(index: FileIndex, importer_path: str, module: str) -> list[str]:
    roots = (join(root, name) for root in iter_ancestors(importer_path) for name in ("", "lua", "src", "lib"))
    stems = (join(root, module.replace(".", "/")) for root in roots)
    return [path for stem in stems for path in index.find_files(stem, (".lua", "/init.lua"))]


def _resolve_stylesheet(index: FileIndex, importer_path: str, module: str) -> list[str]:
    suffixes = ("", *STYLESHEET.extensions, "/_index.scss", "/index.scss")
    partial = join(dirname(module), "_" + basename(module))
    return [
        path
        for name in (module, partial)
        for path in _resolve_relative(index, importer_path, name, *suffixes)
    ]


def _resolve_file_path(index: FileIndex, importer_path: str, module: str) -> list[str]:
    """Resolve a path that is relative to the importer or to a directory above it."""
    if package := re.fullmatch(r"package:(\w+)/(.+)", module):  # Dart
        own_roots = [
            root for root in iter_ancestors(importer_path) if join(root, "pubspec.yaml") in index.paths
        ]
        candidates = index.find_by_suffix(f"lib/{package[2]}", [""])
        return [path for root, path in candidates if basename(root) == package[1] or root in own_roots[:1]]
    roots = [dirname(importer_path)] if module.startswith("..") else iter_ancestors(importer_path)
    return next(filter(None, (index.find_files(join("/", root, module), [""]) for root in roots)), [])


_RUST_CRATE_ROOTS = ("/lib.rs", "/main.rs")

JAVASCRIPT = LanguageFamily(
    (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte"), _resolve_javascript
)
PYTHON = LanguageFamily((".py", ".pyi", ".pyx"), _resolve_python)
C = LanguageFamily(
    (".h", ".hh", ".hpp", ".hxx", ".c", ".cc", ".cpp", ".cxx", ".m", ".mm", ".cu"), _resolve_include
)
JVM = LanguageFamily((".java", ".kt", ".scala", ".groovy"), _resolve_jvm)
GO = LanguageFamily((".go",), _resolve_go)
RUST = LanguageFamily((".rs",), _resolve_rust)
RUBY = LanguageFamily((".rb", ".rake"), _resolve_ruby)
PHP = LanguageFamily((".php",), _resolve_php)
LUA = LanguageFamily((".lua",), _resolve_lua)
STYLESHEET = LanguageFamily((".css", ".scss", ".less"), _resolve_stylesheet)
CSHARP = LanguageFamily((".cs",), lambda *_: [])
SWIFT = LanguageFamily((".swift",), lambda *_: [])
FILE_PATH = LanguageFamily(
    (
        ".dart",
        ".sol",
        ".proto",
        ".zig",
        ".sh",
        ".bash",
        ".zsh",
        ".R",
        ".r",
        ".jl",
        ".pl",
        ".pm",
        ".ps1",
        ".tcl",
    ),
    _resolve_file_path,
)
_FAMILIES_BY_EXTENSION = {
    extension: family
    for family in (JAVASCRIPT, PYTHON, C, JVM, GO, RUST, RUBY, PHP, LUA, STYLESHEET, CSHARP, SWIFT, FILE_PATH)
    for extension in family.extensions
}
