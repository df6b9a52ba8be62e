"""Approximates the Java metrics that depend on other files, by matching names within one commit's tree."""

from collections import defaultdict
from collections.abc import Iterator

from jitrisk.features.code_metrics.java import INHERITED_RECEIVER, UNKNOWN_RECEIVER, JavaSymbols, JavaType
from jitrisk.named_tuple import NamedTuple

type _QualifiedName = tuple[str, str]  # a package and a type name


class _TypeDeclaration(NamedTuple):
    path: str
    java_type: JavaType


class JavaProject:
    """An index of the Java files of one commit. Call `update_file` for each changed file to move to another."""

    def __init__(self) -> None:
        self._symbols_by_path: dict[str, JavaSymbols] = {}
        # Several files may declare the same qualified name, so its declarations are keyed by path.
        self._declarations: dict[_QualifiedName, dict[str, _TypeDeclaration]] = defaultdict(dict)
        self._referencing_paths: dict[_QualifiedName, set[str]] = defaultdict(set)

    def __contains__(self, path: str) -> bool:
        return path in self._symbols_by_path

    def update_file(self, path: str, symbols: JavaSymbols | None) -> None:
        """Add or replace the file at `path`, or remove it if `symbols` is None."""
        if old_symbols := self._symbols_by_path.pop(path, None):
            for java_type in old_symbols.declared_types:
                self._declarations[old_symbols.package, java_type.name].pop(path, None)
            for qualified_name in _iter_referenced_names(old_symbols):
                self._referencing_paths[qualified_name].discard(path)
        if symbols:
            self._symbols_by_path[path] = symbols
            for java_type in symbols.declared_types:
                self._declarations[symbols.package, java_type.name][path] = _TypeDeclaration(path, java_type)
            for qualified_name in _iter_referenced_names(symbols):
                self._referencing_paths[qualified_name].add(path)

    def measure_coupling(self, path: str, class_name: str | None = None) -> dict[str, int]:
        """Return NOA, NII, CBOI and NOI for the file at `path`, which must be in the project.

        NOI counts the methods of other files that this file calls. The other three are summed over the file's
        types, or are those of `class_name` if it is given.
        """
        symbols = self._symbols_by_path[path]
        values = {"NOA": 0, "NII": 0, "CBOI": 0, "NOI": self._count_outgoing_calls(path)}
        for java_type in symbols.declared_types:
            if class_name not in (None, java_type.name):
                continue
            client_paths = self._referencing_paths.get((symbols.package, java_type.name), set()) - {path}
            values["NOA"] += len(self._list_ancestors(_TypeDeclaration(path, java_type)))
            values["CBOI"] += len(client_paths)
            values["NII"] += sum(
                _count_calling_methods(self._symbols_by_path[client], java_type) for client in client_paths
            )
        return values

    def _resolve_type(self, path: str, type_name: str) -> _TypeDeclaration | None:
        """Return the declaration to which `type_name` refers in the file at `path`, if the project has it."""
        for package in self._symbols_by_path[path].referenced_types.get(type_name, ()):
            if declarations := self._declarations.get((package, type_name)):
                return declarations[path if path in declarations else min(declarations)]
        return None

    def _list_ancestors(self, declaration: _TypeDeclaration) -> list[_TypeDeclaration]:
        """Return the supertypes of `declaration`, nearest first, without those from the JDK or libraries."""
        hierarchy = [declaration]
        for path, java_type in hierarchy:  # a breadth-first search: the list grows during the iteration
            for name in java_type.supertypes:
                if (supertype := self._resolve_type(path, name)) and supertype not in hierarchy:
                    hierarchy.append(supertype)
        return hierarchy[1:]

    def _count_outgoing_calls(self, path: str) -> int:
        """Count the distinct methods of other files that the file at `path` calls."""
        symbols = self._symbols_by_path[path]
        called_methods = set()
        for receiver, methods in symbols.calls.items():
            if receiver == INHERITED_RECEIVER:
                candidates = [_TypeDeclaration(path, java_type) for java_type in symbols.declared_types]
            else:
                type_names = sorted(symbols.referenced_types) if receiver == UNKNOWN_RECEIVER else [receiver]
                candidates = [resolved for name in type_names if (resolved := self._resolve_type(path, name))]
            candidates += [*self._list_ancestors(candidate) for candidate in candidates]
            for method in methods:
                declaring_paths = (owner.path for owner in candidates if method in owner.java_type.methods)
                declaring_path = next(declaring_paths, path)
                if declaring_path != path:
                    called_methods.add((declaring_path, method))
        return len(called_methods)


def _iter_referenced_names(symbols: JavaSymbols) -> Iterator[_QualifiedName]:
    return ((package, name) for name, packages in symbols.referenced_types.items() for package in packages)


def _count_calling_methods(client: JavaSymbols, java_type: JavaType) -> int:
    """Count the methods in the file `client` that call a method of `java_type`."""
    receivers = [java_type.name, UNKNOWN_RECEIVER]
    if any(java_type.name in client_type.supertypes for client_type in client.declared_types):
        receivers.append(INHERITED_RECEIVER)
    caller_mask = 0
    for receiver in receivers:
        masks_by_method = client.calls.get(receiver, {})
        for method in java_type.methods.intersection(masks_by_method):
            caller_mask |= masks_by_method[method]
    return caller_mask.bit_count()
