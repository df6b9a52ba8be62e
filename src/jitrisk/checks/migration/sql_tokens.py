"""Splits an SQL script into tokens with sqlglot, in the dialect whose quoting and comments fit the script."""

import re
from enum import Enum, auto
from functools import cache
from itertools import pairwise

from sqlglot import Dialect, Tokenizer, TokenType
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token as SqlglotToken

from jitrisk.checks.sources import LineCounter
from jitrisk.named_tuple import NamedTuple

_DIALECTS = ("postgres", "mysql", "tsql", "sqlite", "oracle", "bigquery")
# Recovery from an error tokenizes the rest of the script again. This limit keeps the total time linear.
_MAX_PASSES, _MIN_BUDGET_CHARACTERS = 8, 500_000
# Flyway, Jinja, Ruby, Python, sqlcmd, psql and Ant substitute these before a database reads the script.
_PLACEHOLDER = (
    r"\{\{[^{}\n]{1,100}\}\}|[$#]?\{[\w.:-]{1,100}\}|\$\(\w{1,100}\)|%(?:\(\w{1,100}\)|\d\$)?[sIv]"
    r"""|(?<=[\s.]):(?:"\w{1,100}"|[a-zA-Z_]\w*)|(?<!\w)@\w{1,100}@|&&?[a-zA-Z]\w*|\?"""
    r"""|<%=[\w .]{1,100}%>|(?<=\s):'\w{1,100}'(?=\.)"""
)
# Template tags, the commands of psql and SQL*Plus, and the data of `COPY ... FROM stdin`.
_NON_SQL_TEXT = (
    r"(?im)\{%[^{}\n]{1,200}%\}|^\\[a-z].*|(?:\A|(?<=;\n))(?:\s*+(?:rem|remark|prompt)\b.*)+"
    r"|(?<=from stdin;\n)(?s:.*?)(?:^\\\.$|\Z)"
)
_DELIMITER_COMMAND = r"(?im)^[ \t]*+delimiter[ \t]+(\S+)[ \t]*$"
_BATCH_SEPARATOR = r"(?im)^[ \t]*+go[ \t]*$|(?<=;)\s*+/[ \t]*$"
_BATCH_MARK = "^"
"""Replaces a batch separator in the masked text. Every dialect reads it as one token."""


class TokenKind(Enum):
    WORD = auto()
    """A keyword, an unquoted name, a number or an operator."""
    QUOTED_NAME = auto()
    STRING = auto()
    BATCH_END = auto()
    """`GO`, `/`, or the delimiter that MySQL's `DELIMITER` sets. It ends the body of a stored routine."""
    INVALID = auto()
    """Text that no dialect can tokenize."""


class Token(NamedTuple):
    kind: TokenKind
    text: str
    """The text without quotes."""
    keyword: str
    """The uppercase text of a `WORD`, ";" for a `BATCH_END`, and otherwise empty."""
    line: int
    is_attached: bool = False
    """Whether no whitespace precedes the token."""


def tokenize_sql(source: str, first_line: int = 1) -> list[Token]:
    """Return the tokens of `source`. An invalid statement becomes an `INVALID` token, and hides no other."""
    masked_source = _mask_client_syntax(source)
    line_counter = LineCounter(source)
    tokens: list[Token] = []
    offset, remaining_characters = 0, _MAX_PASSES * len(source) + _MIN_BUDGET_CHARACTERS
    while offset < len(source):
        best_tokens: list[SqlglotToken] = []
        valid_length, rest = 0, masked_source[offset:]
        for dialect in _DIALECTS:
            if valid_length == len(rest) or remaining_characters < 0:
                break
            remaining_characters -= len(rest)
            dialect_tokens, length = _tokenize_valid_prefix(rest, dialect)
            if length > valid_length:
                best_tokens, valid_length = dialect_tokens, length
        previous_end = -2
        for token in best_tokens:
            text = source[offset + token.start : offset + token.end + 1]
            line = first_line - 1 + line_counter.get_line(offset + token.start)
            tokens += _convert_token(token, text, line, is_attached=token.start == previous_end + 1)
            previous_end = token.end
        offset += valid_length
        if offset < len(source):
            end = (masked_source.find(";", offset + 1) if remaining_characters >= 0 else -1) % (
                len(source) + 1
            )
            line = first_line - 1 + line_counter.get_line(offset)
            tokens.append(Token(TokenKind.INVALID, source[offset:end], "", line))
            offset = end
    return tokens


def _mask_client_syntax(source: str) -> str:
    """Return `source` at the same length, with the syntax that only a client or template engine reads replaced."""
    source = re.sub(_NON_SQL_TEXT, lambda match: " " * len(match[0]), source)
    parts, delimiter, position = [], ";", 0
    for command in [*re.finditer(_DELIMITER_COMMAND, source), None]:
        section = source[position : command.start() if command else None]
        if delimiter != ";":
            section = section.replace(delimiter, _BATCH_MARK.ljust(len(delimiter)))
        parts.append(section)
        if command:
            parts.append(" " * len(command[0]))
            delimiter, position = command[1], command.end()
    source = re.sub(_BATCH_SEPARATOR, lambda match: _BATCH_MARK.ljust(len(match[0])), "".join(parts))
    return re.sub(_PLACEHOLDER, lambda match: "_" * len(match[0]), source)


@cache
def _create_tokenizer(dialect_name: str) -> Tokenizer:
    dialect = Dialect.get_or_raise(dialect_name)
    # By default, sqlglot returns the rest of a command such as `RENAME` or `DO` as one string.
    tokenizer_class = type("ScriptTokenizer", (dialect.tokenizer_class,), {"COMMANDS": set()})
    tokenizer: Tokenizer = tokenizer_class(dialect)
    return tokenizer


def _tokenize_valid_prefix(source: str, dialect: str) -> tuple[list[SqlglotToken], int]:
    """Return the tokens before the first sign that `source` is not in `dialect`, and the length of their text."""
    tokenizer = _create_tokenizer(dialect)
    try:
        tokens, valid_length = tokenizer.tokenize(source), len(source)
    except TokenError:
        tokens = tokenizer.tokens
        valid_length = tokens[-1].end + 1 if tokens else 0
    for index, (token, next_token) in enumerate(pairwise(tokens)):
        if _is_misread(source, token, next_token):
            return tokens[:index], token.start
    return tokens, valid_length


def _is_misread(source: str, token: SqlglotToken, next_token: SqlglotToken) -> bool:
    """Return whether `token` shows that the tokenizer has the wrong rules for quotes or comments."""
    if _is_string(token):
        # A dialect without backslash escapes tokenizes `'it\'s'` as the string `'it\'` and the identifier `s`.
        return next_token.start == token.end + 1 and next_token.token_type == TokenType.VAR
    previous_character = source[token.start - 1] if token.start else "\n"
    if token.token_type == TokenType.L_BRACKET:  # The start of a quoted name, as opposed to a subscript.
        is_separate = previous_character.isspace() or previous_character in ".(,"
        return is_separate and source[next_token.start].isalpha()
    if token.token_type == TokenType.HASH:  # A MySQL comment, as opposed to an operator or a temporary table.
        return next_token.start > token.end + 1 or previous_character == "\n"
    return token.token_type != TokenType.IDENTIFIER and token.text in ("`", "\\")


def _is_string(token: SqlglotToken) -> bool:
    return token.token_type.name.endswith("STRING")


def _convert_token(token: SqlglotToken, text: str, line: int, *, is_attached: bool) -> list[Token]:
    """Convert `token`, whose unmasked text is `text`. A keyword such as `PRIMARY KEY` gives a token for each word."""
    # MySQL reads double quotes as a string, or as a name under `ANSI_QUOTES`.
    if token.token_type == TokenType.IDENTIFIER or text.startswith('"'):
        return [Token(TokenKind.QUOTED_NAME, text[1:-1], "", line, is_attached)]
    if _is_string(token):
        quote = re.match(r"\$\w*\$|\w*'|", text)
        assert quote
        if quote[0].startswith("$"):
            content = text[quote.end() : -quote.end()]
        else:
            content = text[quote.end() : -1].replace("''", "'")
        return [Token(TokenKind.STRING, content, "", line, is_attached)]
    if token.text == _BATCH_MARK != text:
        return [Token(TokenKind.BATCH_END, text, ";", line)]
    words = token.text.split() if " " in token.text else [text]
    return [
        Token(TokenKind.WORD, word, word.upper(), line, is_attached and not index)
        for index, word in enumerate(words)
    ]


def normalize_type_name(name: str) -> str:
    """Return one spelling for the synonyms of the type `name`, such as `int` and `INTEGER`."""
    token_type = Tokenizer.KEYWORDS.get(name.upper())
    return token_type.name if token_type else name.upper()
