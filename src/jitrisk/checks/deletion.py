"""Reports a source file that is deleted or moved while other code still imports or includes it."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, join

from jitrisk.checks import imports
from jitrisk.checks.imports import FileIndex, get_family, get_module_name, is_python_package, iter_ancestors
from jitrisk.checks.records import ChangedText, CheckContext, Notice, NoticeType
from jitrisk.checks.sources import LineCounter
from jitrisk.checks.symbols.head_tree import HeadTree, SourceFile, get_search_word
from jitrisk.diff.reader import FileChange
from jitrisk.exclusion import ExclusionReason
from jitrisk.languages.nodes import get_text
from jitrisk.languages.occurrences import is_optional_import, iter_ancestor_nodes
from jitrisk.languages.path_rules import classify_path
from jitrisk.languages.registry import build_comment_pattern, detect_language
from jitrisk.languages.structure import Import

# For languages without a grammar. The statement must start its line, and the first string in it is the path.
_IMPORT_LINE = (
    r"^[ \t]*+[@#]?(?:import|export|part(?! of)|include|require|source|use|forward)\b"
    r"""(?:\s*+\{[^{}]*+\})?[^"'\n;=]*+["'](?P<quoted>[^"'\n]++)["']"""
    r"|^import (?:static )?(?P<qualified>[\w.]++)"
)
_PYTHON_MANIFEST_SUFFIXES = ("requirements.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile")


def find_notices(texts: Sequence[ChangedText], context: CheckContext) -> Iterator[Notice]:
    """Yield a notice for the first remaining import of each deleted or moved file."""
    tree = HeadTree(context.repo, context.head)
    old_paths = {text.file.old_path or "" for text in texts} - tree.index.paths
    old_index = FileIndex(tree.index.paths | old_paths, tree.read_go_modules)
    unreported_paths = {
        text.file.old_path or "" for text in texts if _may_break_imports(text.file, old_index, tree.index)
    }
    families = set(filter(None, map(get_family, unreported_paths)))
    if imports.STYLESHEET in families:
        families.add(imports.JAVASCRIPT)
    words = {get_search_word(get_module_name(path).lstrip("_")) for path in unreported_paths}
    words |= {get_search_word(get_module_name(path)) for path in unreported_paths}
    files = tree.search(words - {""}, [extension for family in families for extension in family.extensions])
    declared_types = {name for file in files for name in _iter_jvm_types(file)}

    # Production files come first, since a broken import matters more there.
    importers = [
        file
        for reason in (None, ExclusionReason.TEST)
        for file in files
        if classify_path(file.path) == reason
    ]
    for file in importers:
        for module, line in _iter_imported_modules(file) if unreported_paths else ():
            resolved_paths = old_index.resolve(file.path, module)
            path = next((path for path in resolved_paths if path in unreported_paths), None)
            if path is None or tree.index.resolve(file.path, module) or module in declared_types:
                continue
            if not (get_family(path) is imports.PYTHON and _has_other_python_provider(tree, path, module)):
                unreported_paths.difference_update(resolved_paths)
                yield Notice(NoticeType.DELETION_IMPORTED, file.path, line, path)


def _may_break_imports(file: FileChange, old_index: FileIndex, index: FileIndex) -> bool:
    old_path = file.old_path or ""
    if not index.paths.isdisjoint((old_path, old_path + ".in")):  # The build generates it from the template.
        return False
    if not (file.blob and get_family(old_path) is imports.PYTHON):
        return True
    # The modules of a Python package keep their names if the whole package moves to another source root.
    old_root, root = (
        next(
            (directory for directory in iter_ancestors(path) if not is_python_package(old_index, directory)),
            "",
        )
        for path in (old_path, file.path)
    )
    name = old_path[len(old_root) :].lstrip("/")
    is_package_moved = "/" in name and not is_python_package(index, join(old_root, name.partition("/")[0]))
    return not (is_package_moved and file.path == join(root, name))


def _iter_imported_modules(file: SourceFile) -> Iterator[tuple[str, int]]:
    """Yield each module that `file` needs, in the form that `FileIndex.resolve` takes, with its line."""
    language = detect_language(file.path)
    if language.grammar:
        for statement in file.imports:
            if not is_optional_import(statement.node):
                yield from ((module, statement.module_line) for module in _list_modules(file.path, statement))
        return
    comment_pattern = build_comment_pattern(*language.comment_markers.split(), guarded=True) or "(?!)"
    line_counter = LineCounter(file.text)
    for match in re.finditer(f"(?m){_IMPORT_LINE}|{comment_pattern}", file.text):
        if module := match["quoted"] or match["qualified"]:
            yield module, line_counter.get_line(match.end())


def _list_modules(path: str, statement: Import) -> list[str]:
    module, node, family = statement.module, statement.node, get_family(path)
    names = [name for name, _ in statement.names if name not in ("", "*")]
    if family is imports.PYTHON:  # In `from a import b`, `b` may be a submodule.
        return [module, *(module + ("" if module.endswith(".") else ".") + name for name in names)]
    if family in (imports.JVM, imports.PHP):
        separator = "." if family is imports.JVM else "\\"
        return [module + separator + name for name in names] or [module]
    if family is imports.RUST:
        is_top_level_module = node.type == "mod_item" and len(list(iter_ancestor_nodes(node))) == 1
        return (
            [module] if is_top_level_module and not get_text(node.prev_sibling).startswith("#[path") else []
        )
    if family is imports.RUBY and get_text(node).startswith("require_relative"):
        return [f"./{module}"]
    # `<name>` without a directory may be a system header with the same name.
    is_system_header = family is imports.C and "/" not in module and f"<{module}>" in get_text(node)
    return [] if is_system_header else [module]


def _iter_jvm_types(file: SourceFile) -> Iterator[str]:
    """Yield the qualified names of the types in `file`. In Kotlin and Scala, any file can declare any type."""
    if get_family(file.path) is imports.JVM:
        for name in re.findall(
            r"\b(?:class|interface|object|trait|enum|typealias|fun) ([A-Z]\w*)", file.text
        ):
            yield f"{file.namespace}.{name}"


def _has_other_python_provider(tree: HeadTree, path: str, module: str) -> bool:
    """Return whether `module` is also a declared library, or an attribute of the package that contained `path`."""
    name = re.escape(get_module_name(path))
    if "." not in module:
        manifests = (
            manifest
            for directory in iter_ancestors(path)
            for manifest in tree.index.find_files(directory + "/", _PYTHON_MANIFEST_SUFFIXES)
        )
        requirement = rf"""(?im)(?<!name = )(?<!name=)(?:^|["'])(?:py|python-)?{name}\s*(?:$|[\[=<>~!;"'])"""
        is_single_file = basename(path) != "__init__.py"
        return is_single_file and any(re.search(requirement, tree.read_file(item).text) for item in manifests)
    package_path = join(dirname(path.removesuffix("/__init__.py")), "__init__.py")
    definition = (
        rf"(?m)^(?:def |class )?{name}\b|\bas {name}\b|^from [.\w]*\w import (?:\([^)]*|.*)\b{name}\b"
    )
    return package_path in tree.index.paths and bool(re.search(definition, tree.read_file(package_path).text))
