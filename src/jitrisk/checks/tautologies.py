"""Recognizes an assertion that cannot fail, from its tokens, in the usual syntax of any language."""

import re
from collections.abc import Sequence

_TOKEN = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\w+|[=!]==?|[<>]=|=>|->|\|\||&&|\S"""
_MAX_TOKENS = 400
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_TRUE_VALUES = ("true", "1", "yes", "not false", "! false")
_FALSE_VALUES = ("false", "0", "no", "none", "nil", "null")
# These are matched against the lower-case names of an assertion's calls, joined without separators.
_TRUTH_MATCHER = r"(?:assert|expect|require|check|that|true|truthy|ok|boosttest)$"
_FALSITY_MATCHER = r"(?:false|falsy|falsey|refute|isnone|nil|null)$"
_EQUALITY_MATCHER = r"(?:equals?|equalto|equalvalues|eql?|same|tobe|shouldbe|is|match|contain)$"

type _Tokens = Sequence[str]


def is_tautology(assertion: str) -> bool:
    """Return whether `assertion` holds whatever the tested code does, as `assertEqual(x, x)` does."""
    tokens = re.findall(_TOKEN, assertion)
    if not 1 < len(tokens) <= _MAX_TOKENS:
        return False
    if tokens[0] == "if":  # Go states the condition under which the test fails.
        sides = _split_tokens(_split_tokens(tokens[1:], "{")[0], "!=")
        return len(sides) == 2 and sides[0] == sides[1]
    if tokens[0] == "assert" and assertion.startswith("assert "):
        condition = _split_tokens(tokens[1:], ",")[0]
        is_tuple = (
            _strip_parentheses(condition) != condition
            and len(_split_tokens(_strip_parentheses(condition), ",")) > 1
        )
        return is_tuple or _is_always_true(condition)

    matcher, operands = _parse_calls(tokens)
    if not operands or (
        "not" in matcher.removeprefix("assert")[:3] or re.search(r"not(?:to|be|eq)|tonot", matcher)
    ):
        return False
    if re.search(_EQUALITY_MATCHER, matcher) and len(operands) > 1:
        return operands[0] == operands[1]
    if re.search(_FALSITY_MATCHER, matcher):
        return _join_tokens(operands[0]) in _FALSE_VALUES
    is_comparison = matcher == "assertthat" and len(operands) > 1
    return bool(re.search(_TRUTH_MATCHER, matcher)) and not is_comparison and _is_always_true(operands[0])


def _parse_calls(tokens: _Tokens) -> tuple[str, list[_Tokens]]:
    """Return the lower-case names in a chain of calls, and the arguments of all the calls."""
    if "(" not in tokens[:8] and tokens[1] != ".":  # Ruby and Elixir need no parentheses.
        if len(sides := _split_tokens(tokens, "shouldBe")) == 2:
            return "shouldbe", sides
        tokens = [tokens[0], "(", *tokens[1:], ")"]
    elif tokens[-2] in ("be", "eq") and tokens[-1] != ")":
        tokens = [*tokens[:-1], "(", tokens[-1], ")"]
    names, operands = [], []
    depth = start = 0
    for index, token in enumerate(tokens):
        if token in _OPENERS:
            depth += 1
            start = index + 1 if depth == 1 else start
        elif token in _CLOSERS:
            depth -= 1
            if depth == 0 and start < index:
                operands += _split_tokens(tokens[start:index], ",")
        elif depth == 0 and token.isidentifier():
            names.append(token.lower().replace("_", ""))
    if operands[:1] == [["t"]]:  # Go passes the test's handle first.
        del operands[0]
    if len(operands) == 3 and operands[1][:2] == ["qt", "."]:
        names.append(operands.pop(1)[-1].lower())
    return "".join(names), operands


def _is_always_true(expression: _Tokens) -> bool:
    for alternative in _split_tokens(_strip_parentheses(expression), "or", "||"):
        tokens = _strip_parentheses(alternative)
        sides = _split_tokens(tokens, "==", "===", "is", ">=", "<=")
        is_reflexive = len(sides) == 2 and sides[0] == sides[1]
        is_length_nonnegative = re.fullmatch(
            r"(?:len \([^()]*\)|[\w .]+ \. length) >= 0", _join_tokens(tokens)
        )
        if _join_tokens(tokens) in _TRUE_VALUES or is_reflexive or is_length_nonnegative:
            return True
    return False


def _split_tokens(tokens: _Tokens, *separators: str) -> list[_Tokens]:
    """Split `tokens` at each of `separators` that is outside brackets."""
    parts: list[_Tokens] = []
    depth = start = 0
    for index, token in enumerate(tokens):
        if depth == 0 and token in separators:
            parts.append(tokens[start:index])
            start = index + 1
        depth += (token in _OPENERS) - (token in _CLOSERS)
    return [*parts, tokens[start:]]


def _strip_parentheses(tokens: _Tokens) -> _Tokens:
    """Return `tokens` without a pair of parentheses that encloses all of them."""
    is_enclosed = len(tokens) > 2 and tokens[0] == "(" and tokens[-1] == ")"
    return tokens[1:-1] if is_enclosed and len(_split_tokens(tokens[1:-1], ")")) == 1 else tokens


def _join_tokens(tokens: _Tokens) -> str:
    return " ".join(tokens).lower()
