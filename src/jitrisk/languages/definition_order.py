"""Determines what the position of a definition among its siblings can affect.

Names are matched as words, without resolving them. That errs towards finding a dependency, which only leaves
a moved definition expanded.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from jitrisk.languages.definitions import Definition
from jitrisk.languages.nodes import get_line_range
from jitrisk.languages.spec import Language, NameBinding
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import encode

_WORD = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*+"
# Text that cannot evaluate a name: a docstring, a line that is only a comment, and a quoted word.
_INERT_TEXT = rb"""(?m)(?<![fFt])(?s:\"\"\".*?\"\"\")|^\s*+(?:#\s|//|/?\*\s).*|(['"])\w++\1"""
_BINDING = (
    rb"(?m)^\s*+(?:(?:export|const|let|var|local|readonly|static) )*+([\w, ]++)(?::[^=\n]++)?[-+|]*=(?!=)"
    rb"|\b(?:def|class|function|del|alias|alias_method|attr_\w++) ++([\w:, ]++)"
    rb"|^\s*+(?:from \S++ )?import (\([^)]*+\)|\{[^}]*+\}|.*+)"
)
# A preprocessor macro, or a module attribute in Elixir. Each applies to the text below it.
_MACRO_BINDING = rb"(?m)^\s*+(?:#\s*+(?:define|undef)\s++|@)(\w++)\b"
_VISIBILITY_LABEL = (
    rb"\s*+(?:public|private|protected|module_function|signals|Q_SIGNALS)(?: \w++(?=:))?\s*+:?\s*+(?:$|#|//)"
)
_DECORATOR = rb"(?m)^\s*+(?:@|#\[)(?:\w++\.)*+(\w++)"
# Decorators that only transform or describe what they decorate. Any other may add it to an ordered registry.
_LOCAL_DECORATORS = frozenset(
    b"abstractmethod asynccontextmanager cache cached_property classmethod contextmanager dataclass deleter"
    b" deprecated doc final impl lru_cache overload override Override property runtime_checkable setter spec"
    b" staticmethod total_ordering unique wraps".split()
)
_MAX_TRACED_NAMES = 500
"""If more definitions than this lead to a name, every statement is assumed to use it."""


class Statement(NamedTuple):
    """One child of a file, class or module. Lines are numbered from 1, and `last_line` is inclusive."""

    first_line: int
    last_line: int
    name: str = ""
    """The qualified name of a definition. Empty for other statements."""
    name_line: int = 0


class OrderContext(NamedTuple):
    """The siblings, as their text, whose order relative to a definition matters."""

    earlier_users: frozenset[bytes]
    """Those above it that use its name when they are evaluated."""
    later_dependencies: frozenset[bytes]
    """Those below it that bind a name that it uses when it is evaluated."""
    earlier_namesakes: tuple[bytes, ...]
    later_namesakes: tuple[bytes, ...]
    visibility_label: bytes
    """The nearest line above it such as `private`."""

    def allows_move_to(self, new: OrderContext, *, is_same_file: bool) -> bool:
        if is_same_file:
            return self == new
        return (
            new.earlier_users <= self.earlier_users
            and new.later_dependencies <= self.later_dependencies
            and self[2:] == new[2:]
        )


class StatementSequence:
    """The `statements` of one scope in a file with `lines`.

    `functions` are all those of the file, in source order. None means that the file was not parsed.
    """

    def __init__(
        self,
        language: Language,
        lines: Sequence[bytes],
        statements: Sequence[Statement],
        functions: Sequence[Definition] | None,
    ) -> None:
        self._name_binding = language.name_binding
        self._lines = lines
        self._statements = statements
        self._functions = functions

    def get_order_context(self, definition: Statement) -> OrderContext | None:
        """Return None if `definition` has a decorator whose effect may depend on its position."""
        name = _get_last_word(definition.name)
        line = definition.first_line
        users: Iterable[Statement] = ()
        dependencies = _look_up_statements(self._macro_binders, self._find_words(definition))
        if self._name_binding is not NameBinding.STATIC:
            header = b"\n".join(self._lines[line - 1 : definition.name_line])
            if not _LOCAL_DECORATORS.issuperset(re.findall(_DECORATOR, header)):
                return None
            users = self._find_users(name) - {definition}
            dependencies |= _look_up_statements(self._binders, self._evaluated_words[definition])
        namesakes = self._binders.get(self._get_bound_name(definition), ())
        label_count = bisect_left(self._visibility_lines, line)
        return OrderContext(
            frozenset(self._get_label(other) for other in users if other.first_line < line),
            frozenset(self._get_label(other) for other in dependencies if other.first_line > line),
            tuple(self._get_text(other) for other in namesakes if other.first_line < line),
            tuple(self._get_text(other) for other in namesakes if other.first_line > line),
            self._lines[self._visibility_lines[label_count - 1] - 1].strip() if label_count else b"",
        )

    def _find_users(self, name: bytes) -> set[Statement]:
        """Return the statements that evaluate `name`, directly or by calling a definition that leads to it."""
        names, pending = {name}, [name]
        while pending and len(names) <= _MAX_TRACED_NAMES:
            referring_names = self._referring_names.get(pending.pop(), set()) - names
            names |= referring_names
            pending += referring_names
        callers = self._statements if pending else _look_up_statements(self._evaluators, names)
        return {caller for caller in callers if not caller.name} | _look_up_statements(
            self._evaluators, [name]
        )

    def _get_text(self, statement: Statement) -> bytes:
        return b"\n".join(self._lines[statement.first_line - 1 : statement.last_line])

    def _get_label(self, statement: Statement) -> bytes:
        """Return text that identifies `statement` in both versions, even if a definition's body is edited."""
        return encode(statement.name) or self._get_text(statement)

    def _find_words(self, statement: Statement) -> set[bytes]:
        return set(re.findall(_WORD, self._get_text(statement)))

    def _find_evaluated_words(self, statement: Statement) -> set[bytes]:
        """Return the names that `statement` may look up when the file is loaded."""
        first_line, last_line = statement.first_line, statement.last_line
        lines = list(self._lines[first_line - 1 : last_line])
        declared_names = Counter([_get_last_word(statement.name)])
        if self._name_binding is NameBinding.LATE and statement.name and self._functions is not None:
            start = bisect_left(self._functions, first_line, key=lambda function: function.first_line)
            end = bisect_right(self._functions, last_line, key=lambda function: function.first_line)
            body_end = 0
            for function in self._functions[start:end]:
                if function.body is None or function.last_line <= body_end:
                    continue
                body_start, body_end = get_line_range(function.body)[0], function.last_line
                # The first line is kept if the signature is on it.
                signature_node = function.parameters or function.name_node or function.node
                body_start += get_line_range(signature_node)[1] >= body_start
                lines[body_start - first_line : body_end - first_line + 1] = [b""] * (
                    body_end - body_start + 1
                )
                declared_names.update(_list_parameter_names(function))
                declared_names[_get_last_word(function.name)] += function.qualified_name != statement.name
        text = b"\n".join(lines)
        if self._name_binding is NameBinding.LATE:
            text = re.sub(_INERT_TEXT, b"", text)
        return set(Counter(re.findall(_WORD, text)) - declared_names)

    @cached_property
    def _evaluated_words(self) -> dict[Statement, set[bytes]]:
        return {statement: self._find_evaluated_words(statement) for statement in self._statements}

    @cached_property
    def _evaluators(self) -> dict[bytes, list[Statement]]:
        return _index_by_word(self._evaluated_words.items())

    @cached_property
    def _referring_names(self) -> dict[bytes, set[bytes]]:
        """For each word, the names of the definitions that contain it."""
        names = defaultdict(set)
        for statement in self._statements:
            if statement.name:
                name = _get_last_word(statement.name)
                for word in self._find_words(statement):
                    names[word].add(name)
        return names

    @cached_property
    def _binders(self) -> dict[bytes, list[Statement]]:
        """For each name, the statements that define, assign or import it."""
        return _index_by_word(
            (statement, self._find_bound_names(statement)) for statement in self._statements
        )

    def _get_bound_name(self, definition: Statement) -> bytes:
        # In a compiled language, methods of different types may be siblings, and share a name.
        is_static = self._name_binding is NameBinding.STATIC
        return encode(definition.name) if is_static else _get_last_word(definition.name)

    def _find_bound_names(self, statement: Statement) -> set[bytes]:
        if statement.name:
            return {self._get_bound_name(statement)}
        if self._name_binding is NameBinding.STATIC:
            return set()
        targets = re.findall(_BINDING, re.sub(_INERT_TEXT, b"", self._get_text(statement)))
        return set(re.findall(_WORD, b" ".join(b" ".join(groups) for groups in targets)))

    @cached_property
    def _macro_binders(self) -> dict[bytes, list[Statement]]:
        return _index_by_word(
            (statement, set(re.findall(_MACRO_BINDING, self._get_text(statement))))
            for statement in self._statements
            if not statement.name
        )

    @cached_property
    def _visibility_lines(self) -> list[int]:
        """The lines between the definitions that set the visibility of those below."""
        definitions = [statement for statement in self._statements if statement.name]
        # A label that the parser did not see may precede the first statement.
        gap_starts = [
            max(1, self._statements[0].first_line - 2),
            *(other.last_line + 1 for other in definitions),
        ]
        return [
            line
            for start, definition in zip(gap_starts, definitions, strict=False)
            for line in range(start, definition.first_line)
            if re.match(_VISIBILITY_LABEL, self._lines[line - 1])
        ]


def _get_last_word(name: str) -> bytes:
    """Return `handler` for `exports.handler`, and `valid` for `valid?`."""
    words: list[bytes] = re.findall(_WORD, encode(name))
    return words[-1] if words else encode(name)


def _list_parameter_names(function: Definition) -> list[bytes]:
    parameters = function.parameters.named_children if function.parameters else []
    return [match[0] for parameter in parameters if (match := re.search(_WORD, parameter.text or b""))]


def _index_by_word(
    words_by_statement: Iterable[tuple[Statement, set[bytes]]],
) -> dict[bytes, list[Statement]]:
    statements_by_word = defaultdict(list)
    for statement, words in words_by_statement:
        for word in words:
            statements_by_word[word].append(statement)
    return statements_by_word


def _look_up_statements(
    statements_by_word: dict[bytes, list[Statement]], words: Iterable[bytes]
) -> set[Statement]:
    return {statement for word in words for statement in statements_by_word.get(word, ())}
