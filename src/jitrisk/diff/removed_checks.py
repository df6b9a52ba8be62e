"""Finds the checks that a change removes from code that remains.

A check is removed in one of three ways: an assertion or a rejecting guard is deleted, the body of an `if` becomes
unconditional, or a condition loses an operand. If any new code could do the check's job, there is no claim.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise

lazy from tree_sitter import Node

from jitrisk.diff.parsed_diff import ParsedDiff, select_lines
from jitrisk.languages.conditions import Check, list_checks, list_code_children, list_tokens
from jitrisk.languages.definitions import Definition, list_definitions
from jitrisk.languages.nodes import get_line_range, get_text
from jitrisk.languages.parser import ParsedSource
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import decode

# Tokens with which a line can test a value or handle its absence.
_BRANCH_TOKEN = re.compile(
    r"if|elif|elsif|elseif|unless|guard|while|until|switch|case|when|match|try|catch|except|rescue|and|or|&&|\|\|"
    r"|\?|\?\?=?|\?\.|\?:|&\.|\?->|\|\|=|[=!]==?|(?i:\w*assert\w*)|require|precondition"
)
# Tokens that many unrelated conditions share.
_GENERIC_TOKENS = frozenset(
    ["not", "is", "in", "let", "self", "this", "None", "nil", "null", "NULL", "undefined", "Some", "len", "0"]
)
# An operand that has the same value in every run checks nothing.
_CONSTANT_VALUE = r"\d+|(?i:true|false)|typing|TYPE_CHECKING"
_EXIT_STATEMENT = (
    r"(?:raise|throw|goto|break|continue|next|panic|abort|exit|die|bail|error|fail"
    r"|(?:sys|os|process) \. [eE]xit)\b"
)
_CONSTANT_RETURN = r"return(?: (?:None|nil|null|NULL|undefined|[Ff]alse|FALSE|-\w+|\d+|[^\w\s]+))*"
_ERROR_WORD = (
    r"(?i)err|fail|invalid|denied|forbid|unauthori|not_?found|exception|bad|reject|redirect"
    r"|\b[45]\d\d\b|- ?(?-i:E[A-Z]{3})"
)
_PREDICATE_NAME = (
    r"(?i)(?:^|_)(?:is|has|can|may)(?:_|(?-i:[A-Z]))|check|valid|verify|allow|perm|auth|capable"
    r"|len$|cmp$|size|empty|exist|match|equal|contain|likely"
)
_COMPOUND_NAME = r"[a-z][A-Z]|[^\W_]_[^\W_]"
_MEMBER_OPERATORS = (".", "->", "::", "?.", "&.")
_MAX_GUARD_STATEMENTS = 4
_MIN_MESSAGE_LENGTH = 8
_NEARBY_LINES = 10
_MIN_RETAINED_TOKEN_SHARE = 0.75
# Code that changes more checks than this is rewritten, and gets no claim. The limits keep the time linear.
_MAX_CHECKS_PER_FUNCTION = 50
_MAX_FUNCTIONS_PER_FILE = 100


class MissingCheck(NamedTuple):
    """A condition that a function no longer has. It may have moved to another function."""

    line: int
    """In the old version."""
    condition: str
    function_name: str
    """Empty at the top level of a file."""
    search_terms: Sequence[Sequence[str]]
    """A line has the same check if it contains all tokens of one of these."""
    used_names: Sequence[str]
    """The words in the new version of the function, which include its callees."""
    connected_names: Sequence[str]
    """The words in its callers and callees within the file, and the names of its callers' callers."""
    is_guard: bool
    """Whether the check is an assertion or only rejects, as opposed to selecting code."""


class AddedCode(NamedTuple):
    """The code that one function gains."""

    function_name: str
    is_new_function: bool
    has_condition: bool
    tokens: Sequence[str]
    used_names: Sequence[str]


def find_missing_checks(diff: ParsedDiff) -> list[MissingCheck]:
    """Return the checks that the functions of `diff` lose. Confirm each with `is_check_moved`."""
    old_functions = _FunctionIndex(diff.old, diff.removed_tokens)
    checks_by_function: dict[Definition | None, list[Check]] = {}
    for check in list_checks(diff.old, diff.removed_tokens):
        if not check.node.has_error and any(_is_changed(diff, node) for node in check.conditions):
            function = old_functions.get_enclosing(get_line_range(check.node)[0])
            checks_by_function.setdefault(function, []).append(check)
    if not 0 < len(checks_by_function) <= _MAX_FUNCTIONS_PER_FILE:
        return []

    new_functions = _FunctionIndex(diff.new, None)
    missing_checks: list[MissingCheck] = []
    for old_function, checks in checks_by_function.items():
        new_function = old_function and new_functions.find_new_version(old_function, diff)
        if len(checks) <= _MAX_CHECKS_PER_FUNCTION and (new_function or not old_function):
            function_diff = _FunctionDiff(diff, old_function, new_function, checks)
            missing_checks += function_diff.iter_missing_checks(new_functions)
    return missing_checks


def find_added_code(diff: ParsedDiff) -> list[AddedCode]:
    """Return a record for each function of `diff` that gains code."""
    old_names = {function.qualified_name for function in _FunctionIndex(diff.old, None).functions}
    new_functions = _FunctionIndex(diff.new, diff.added_tokens)
    tokens_by_function: dict[Definition | None, set[str]] = {}
    for line, tokens in diff.added_tokens.items():
        tokens_by_function.setdefault(new_functions.get_enclosing(line), set()).update(tokens)
    return [
        AddedCode(
            function.name if function else "",
            not function or function.qualified_name not in old_names,
            _has_branch(tokens) or not tokens.isdisjoint(("<", ">", "<=", ">=")),
            sorted(tokens),
            sorted(_collect_words(function)),
        )
        for function, tokens in tokens_by_function.items()
    ]


def is_check_moved(check: MissingCheck, additions: Iterable[AddedCode], *, is_same_file: bool) -> bool:
    """Return whether one of `additions` may have taken over `check`.

    A caller or callee may do so with any new condition, or with code that has a word of the check, as a query filter
    has. A new function or an indirectly connected one must have a similar condition. An existing function that has
    no connection does not protect the code that lost a guard. Any other condition may move there if it has a
    compound name, which is unlikely to recur by chance.
    """
    check_words = _split_names(
        term for terms in check.search_terms for term in terms if not _is_message(term)
    )
    has_compound_name = any(re.search(_COMPOUND_NAME, term) for terms in check.search_terms for term in terms)
    for addition in additions:
        name = addition.function_name
        has_same_name = name == check.function_name
        if has_same_name and is_same_file and not (name and addition.is_new_function):
            continue
        is_adjacent = not has_same_name and (
            name in check.used_names or check.function_name in addition.used_names
        )
        if is_adjacent and addition.has_condition:
            return True
        is_new_neighbor = is_same_file and addition.is_new_function and addition.has_condition
        if (is_adjacent or is_new_neighbor) and not check_words.isdisjoint(_split_names(addition.tokens)):
            return True
        is_connected = addition.is_new_function or has_same_name or name in check.connected_names
        may_have_moved = is_connected or (addition.has_condition and has_compound_name and not check.is_guard)
        if may_have_moved and any(set(terms).issubset(addition.tokens) for terms in check.search_terms):
            return True
    return False


class _FunctionIndex:
    """The functions of `parsed` that contain one of `lines`, or all of them if `lines` is None."""

    def __init__(self, parsed: ParsedSource, lines: Iterable[int] | None) -> None:
        self.functions = [
            definition for definition in list_definitions(parsed, lines) if definition.is_function
        ]
        self._by_line: dict[int, Definition] = {}
        self._by_name: dict[str, list[Definition]] = {}
        for function in self.functions:
            self._by_line |= dict.fromkeys(range(function.first_line, function.last_line + 1), function)
            self._by_name.setdefault(function.qualified_name, []).append(function)

    def get_enclosing(self, line: int) -> Definition | None:
        return self._by_line.get(line)

    def find_new_version(self, old_function: Definition, diff: ParsedDiff) -> Definition | None:
        """Return the function with the name of `old_function` and, if it is overloaded, also its position."""
        namesakes = self._by_name.get(old_function.qualified_name, [])
        new_lines = diff.map_line(old_function.first_line)
        in_same_position = [function for function in namesakes if function.first_line in new_lines]
        if len(in_same_position) == 1:
            return in_same_position[0]
        parameters = get_text(old_function.parameters)
        is_moved = len(namesakes) == 1 and get_text(namesakes[0].parameters) == parameters
        return namesakes[0] if is_moved else None

    def collect_connected_names(self, function: Definition | None) -> set[str]:
        """Return the words in the callers and callees of `function`, and the names of its callers' callers."""
        if not function:
            return set()
        used_names = _collect_words(function)
        caller_names = {other.name for other, words in self._words if function.name in words}
        names: set[str] = set()
        for other, words in self._words:
            if other.name in used_names or other.name in caller_names:
                names |= words
            elif not caller_names.isdisjoint(words):
                names.add(other.name)
        return names

    @cached_property
    def _words(self) -> list[tuple[Definition, set[str]]]:
        return [(function, _collect_words(function)) for function in self.functions]


class _FunctionDiff:
    """The changes to one function or, if both functions are None, to a whole file."""

    def __init__(
        self, diff: ParsedDiff, old: Definition | None, new: Definition | None, checks: Sequence[Check]
    ) -> None:
        self._diff = diff
        self._new_function = new
        self._checks = checks
        old_node, new_node = old.node if old else diff.old.root, new.node if new else diff.new.root
        self._old_text = decode(old_node.text or b"")
        new_lines = range(new.first_line, new.last_line + 1) if new else _get_lines(new_node)
        self._removed = select_lines(diff.removed_tokens, _get_lines(old_node))
        self._added = select_lines(diff.added_tokens, new_lines)
        self._added_counts = Counter(chain.from_iterable(self._added.values()))
        self._new_checks = list_checks(diff.new, new_lines)
        self._written = _subtract_lines(self._added, self._removed.values())

    def iter_missing_checks(self, new_functions: _FunctionIndex) -> Iterator[MissingCheck]:
        function = self._new_function
        dropped_end_byte = 0
        for check in self._checks:
            # A check inside a dropped statement may have been deleted together with its branch.
            if check.node.start_byte < dropped_end_byte:
                continue
            operands = check.list_operands()
            missing = [operand for operand in operands if self._is_operand_missing(operand)]
            if not missing:
                continue
            if len(missing) == len(operands):
                dropped_end_byte = check.node.end_byte
            if len(missing) < len(operands):
                if self._is_operand_dropped(check, operands, missing):
                    yield self._build_record(check, missing[0], function, new_functions)
            elif self._is_statement_dropped(check):
                yield self._build_record(check, check.conditions[0], function, new_functions)

    def _build_record(
        self, check: Check, condition: Node, function: Definition | None, new_functions: _FunctionIndex
    ) -> MissingCheck:
        operands = Check(check.node, [condition], [], check.is_assertion).list_operands()
        search_terms = [_select_search_terms(list_tokens(operand)) for operand in operands]
        search_terms += [[token] for token in list_tokens(check.node) if _is_message(token)]
        tokens = list_tokens(condition)
        text = get_text(condition)
        is_parenthesized = len(list_code_children(condition)) == 1 and (tokens[0], tokens[-1]) == ("(", ")")
        return MissingCheck(
            line=next(line for line in _get_lines(condition) if line in self._removed),
            condition=get_text(list_code_children(condition)[0]) if is_parenthesized else text,
            function_name=function.name if function else "",
            search_terms=search_terms,
            used_names=sorted(_collect_words(function)),
            connected_names=sorted(new_functions.collect_connected_names(function)),
            is_guard=check.is_assertion or _is_rejection(check.body),
        )

    def _is_operand_missing(self, operand: Node) -> bool:
        """Return whether no condition in the new version tests the same values as `operand`."""
        values = _select_values(list_tokens(operand))
        is_constant = all(re.fullmatch(_CONSTANT_VALUE, value) for value in values)
        if is_constant or not _is_changed(self._diff, operand):
            return False
        # A variable such as `err` is reassigned, so an unchanged test of it elsewhere is another check.
        assignment = rf"\b{re.escape(min(values))} :?= "
        is_reassigned = len(values) == 1 and len(re.findall(assignment, self._old_text)) > 1
        for check in self._new_checks:
            for other in check.list_operands():
                is_added = not self._diff.added_lines.isdisjoint(_get_lines(other))
                other_values = _select_values(list_tokens(other))
                # `a.lower() == b.lower()` takes over from `a == b`, but `user.is_admin` does not from `user`.
                is_equivalent = other_values == values or (
                    is_added and len(values) > 1 and other_values > values
                )
                if is_equivalent and (is_added or not is_reassigned):
                    return False
        return True

    def _is_operand_dropped(self, check: Check, operands: Sequence[Node], missing: Sequence[Node]) -> bool:
        """Return whether `check` remains with exactly those `operands` that are not `missing`."""
        expected = [list_tokens(operand) for operand in operands if operand not in missing]
        first_line = get_line_range(check.node)[0]
        for new_check in self._new_checks:
            if get_line_range(new_check.node)[0] not in self._diff.map_line(first_line):
                continue
            if [list_tokens(operand) for operand in new_check.list_operands()] == expected:
                header_lines = {line for node in new_check.conditions for line in _get_lines(node)}
                has_code = all(self._is_retained(statement) for statement in check.body)
                return has_code and not self._is_replaced(check, missing, header_lines)
        return False

    def _is_statement_dropped(self, check: Check) -> bool:
        """Return whether the condition of `check` is gone, while code that it protected remains."""
        if self._is_replaced(check, check.conditions, set()):
            return False
        if check.body and all(self._is_retained(statement) for statement in check.body):
            return self._is_unconditional(check)
        if not (check.is_assertion or _is_rejection(check.body)) or self._has_side_effect(check):
            return False
        is_body_removed = all(_is_changed(self._diff, statement) for statement in check.body)
        return (
            is_body_removed
            and self._is_protected_code_retained(check)
            and not self._is_subject_removed(check)
        )

    def _is_replaced(self, check: Check, conditions: Sequence[Node], header_lines: set[int]) -> bool:
        """Return whether a written line may do the job of `conditions`, by a branch, call, default or decorator.

        `header_lines` are those of the condition that remains of `check`, if any.
        """
        tokens = [token for condition in conditions for token in list_tokens(condition)]
        values = _select_values(tokens)
        own_lines = set(_get_lines(check.node))
        nearby_lines = set(chain.from_iterable({self._diff.map_line(line) for line in own_lines}))
        old_counts = Counter(
            token for line, line_tokens in self._removed.items() for token in line_tokens
            if not any(line in _get_lines(condition) for condition in conditions)
        )  # fmt: skip
        removed_tokens = set(chain.from_iterable(self._removed.values()))
        function = self._new_function
        name_line = get_line_range(function.name_node)[0] if function and function.name_node else 0
        for line, line_tokens in self._written.items():
            if line in header_lines:
                if not removed_tokens.issuperset(token for token in line_tokens if _is_word(token)):
                    return True
                continue
            if line < name_line:
                return True
            is_related = line in nearby_lines or not values.isdisjoint(line_tokens)
            has_new_name = any(
                _is_word(token) and token not in old_counts and token not in tokens for token in line_tokens
            )
            assigns_value = any(
                name in values and token in ("=", ":=") for name, token in pairwise(line_tokens)
            )
            if _has_branch(line_tokens) or assigns_value or (is_related and has_new_name):
                return True
            if line_tokens[:1] == ["return"] and values <= set(line_tokens) and not values <= set(old_counts):
                return True  # The condition itself is now the result.
        return self._is_flag_inlined(values, nearby_lines)

    def _is_flag_inlined(self, values: set[str], nearby_lines: set[int]) -> bool:
        """Return whether one of `values` was set on a condition that now is on one of the new `nearby_lines`."""
        return any(
            _has_branch(tokens)
            and any(self._added.get(new_line) == tokens for new_line in nearby_lines)
            and any(name in values and token == "=" for name, token in pairwise(following_tokens))
            for tokens, following_tokens in pairwise(self._removed.values())
        )

    def _is_retained(self, statement: Node) -> bool:
        """Return whether most of `statement` is unchanged, or is among the added lines near it."""
        lines = select_lines(self._removed, _get_lines(statement))
        if get_line_range(statement)[0] not in lines:
            return True
        counts = Counter(token for token in list_tokens(statement) if _is_word(token))
        counts &= Counter(chain.from_iterable(lines.values()))
        hunks = {self._diff.hunk_by_removed_line[line] for line in lines}
        start = min(hunk.new_start for hunk in hunks) - _NEARBY_LINES
        stop = max(hunk.added_lines.stop for hunk in hunks) + _NEARBY_LINES
        added_counts = Counter(chain.from_iterable(select_lines(self._added, range(start, stop)).values()))
        return (counts & added_counts).total() >= _MIN_RETAINED_TOKEN_SHARE * counts.total()

    def _is_unconditional(self, check: Check) -> bool:
        """Return whether the body of `check` remains in its position, and no other check takes its control."""
        first_line = get_line_range(check.body[0])[0]
        first_tokens = list_tokens(check.body[0])[:3]
        new_lines = [
            line
            for line in self._diff.map_line(first_line)
            if first_line not in self._removed
            or self._added.get(line, [])[: len(first_tokens)] == first_tokens
        ]
        if not new_lines or check.node.type.startswith(("else", "elif", "elsif")):
            return False
        old_checks = list_checks(self._diff.old, [first_line])
        return _count_enclosing(self._new_checks, new_lines[0]) < _count_enclosing(old_checks, first_line)

    def _is_protected_code_retained(self, check: Check) -> bool:
        """Return whether the code after the guard `check` remains or, if there is none, the code before it."""
        statement = check.node
        while statement.parent and statement.parent.type == "expression_statement":
            statement = statement.parent
        if not (block := statement.parent):
            return False
        check_starts = {other.node.start_byte for other in self._checks}
        siblings = [node for node in list_code_children(block) if node.start_byte not in check_starts]
        following = (node for node in siblings if node.start_byte > statement.start_byte)
        neighbor = next(following, siblings[-1] if siblings else block.parent)
        return self._is_retained(neighbor or check.conditions[0])

    def _is_subject_removed(self, check: Check) -> bool:
        """Return whether the change also deletes code that computes or uses a value that `check` tests."""
        check_lines = {line for other in self._checks for line in _get_lines(other.node)}
        counts = Counter(
            token for line, tokens in self._removed.items() if line not in check_lines for token in tokens
        )
        if initializer := check.node.child_by_field_name("initializer"):
            return not self._is_retained(initializer.child_by_field_name("right") or initializer)
        values = _select_values(token for node in check.conditions for token in list_tokens(node))
        return any(counts[value] > self._added_counts[value] for value in values)

    def _has_side_effect(self, check: Check) -> bool:
        """Return whether a deleted C condition calls a function for its effect, as in `if (init(x) < 0)`."""
        if check.is_assertion or self._diff.old.language.name not in ("c", "cpp"):
            return False
        return any(
            following == "("
            and _is_word(name)
            and name not in self._added_counts
            and not re.search(_PREDICATE_NAME, name)
            for name, following in pairwise(list_tokens(check.conditions[0]))
        )


def _get_lines(node: Node) -> range:
    first_line, last_line = get_line_range(node)
    return range(first_line, last_line + 1)


def _is_changed(diff: ParsedDiff, old_node: Node) -> bool:
    return any(line in diff.removed_tokens for line in _get_lines(old_node))


def _subtract_lines(lines: dict[int, list[str]], other_lines: Iterable[list[str]]) -> dict[int, list[str]]:
    """Return `lines` without one occurrence of each of `other_lines`."""
    counts = Counter(map(tuple, other_lines))
    remaining = {}
    for line, tokens in lines.items():
        counts[tuple(tokens)] -= 1
        if counts[tuple(tokens)] < 0:
            remaining[line] = tokens
    return remaining


def _count_enclosing(checks: Iterable[Check], line: int) -> int:
    return sum(line in _get_lines(check.node) for check in checks)


def _collect_words(function: Definition | None) -> set[str]:
    return set(re.findall(r"\w+", decode(function.node.text or b""))) if function else set()


def _split_names(tokens: Iterable[str]) -> set[str]:
    """Return the lowercase words of four or more letters in `tokens`: `user` and `name` for `userName`."""
    return {word.lower() for token in tokens for word in re.findall(r"[A-Za-z][a-z]{3,}|[A-Z]{4,}", token)}


def _is_word(token: str) -> bool:
    return bool(re.search(r"\w", token))


def _is_message(token: str) -> bool:
    return len(token) >= _MIN_MESSAGE_LENGTH and token.endswith(('"', "'", "`"))


def _has_branch(tokens: Iterable[str]) -> bool:
    return any(map(_BRANCH_TOKEN.fullmatch, tokens))


def _select_values(tokens: Iterable[str]) -> set[str]:
    """Return the names and literals in `tokens`. They stay the same when a condition is negated or asserted."""
    return {
        token
        for token in tokens
        if _is_word(token) and token not in _GENERIC_TOKENS and not _has_branch([token])
    }


def _select_search_terms(tokens: Sequence[str]) -> list[str]:
    """Return the values in `tokens` that a move to another function would not rename or, if none, all values."""
    values = _select_values(tokens)
    stable_values = {
        token
        for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)
        if token in values and (previous in _MEMBER_OPERATORS or following == "(" or not token[0].islower())
    }
    return sorted(stable_values or values)


def _is_rejection(body: Sequence[Node]) -> bool:
    """Return whether `body` only refuses to go on. A branch that computes a result is code, and not a check."""
    if not 0 < len(body) <= _MAX_GUARD_STATEMENTS:
        return False
    statements = [" ".join(list_tokens(statement)) for statement in body]
    last_statement = statements[-1].replace("- ", "-")
    is_exit = re.match(_EXIT_STATEMENT, last_statement)
    if len(body) == 1 and (is_exit or re.fullmatch(_CONSTANT_RETURN, last_statement)):
        return True
    if last_statement.startswith(("raise", "throw")):
        return True
    return bool(
        (is_exit or last_statement.startswith("return")) and re.search(_ERROR_WORD, " ".join(statements))
    )
