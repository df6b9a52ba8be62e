"""Finds the operations in an SQL script, in the common dialects.

This reads sqlglot's tokens, not its trees. Its parser returns much valid DDL as an opaque command, such as
`RENAME TABLE`, Oracle's `MODIFY (...)`, and any `ALTER TABLE` with one action that it does not know.
"""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from jitrisk.checks.migration.operations import UNKNOWN, Action, Operation
from jitrisk.checks.migration.sql_tokens import Token, TokenKind, normalize_type_name, tokenize_sql

_MAX_NESTING_DEPTH = 4
"""How many levels of SQL in strings are read."""
_END = Token(TokenKind.WORD, "", ";", 0)
_DESTRUCTIVE_TEXT = r"(?i)\b(?:(?:drop|alter|rename|truncate)\s+(?:table|schema|database|column)|sp_rename)\b"


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# T-SQL needs no semicolon, so these also end the preceding statement.
_STATEMENT_KEYWORDS = _split_words("; INSERT EXEC EXECUTE BEGIN PRINT DECLARE")
_DDL_VERBS = _split_words("CREATE ALTER DROP TRUNCATE")
_ROUTINE_TYPES = _split_words("FUNCTION PROCEDURE PROC TRIGGER EVENT PACKAGE")
_TABLE_MODIFIERS = _split_words("GLOBAL LOCAL UNLOGGED VIRTUAL FOREIGN EXTERNAL TRANSIENT IGNORE ONLINE")
# These start an element of a table that is not a column.
_CONSTRAINT_KEYWORDS = _split_words(
    "CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK INDEX KEY FULLTEXT SPATIAL EXCLUDE LIKE PARTITION DEFAULT"
    " SUBPARTITION ORDER"
)
# These do so only between `DROP` and another word, since they are also usual names of columns.
_OBJECT_KEYWORDS = _split_words(
    "SYSTEM PERIOD PROJECTION STATISTICS UNUSED ROW CLUSTERING SUPPLEMENTAL LOB SEARCH ALL"
)
# These start an action of `ALTER TABLE`.
_ALTER_KEYWORDS = _split_words(
    "ADD ALTER MODIFY CHANGE RENAME SET RESET OWNER ENABLE DISABLE VALIDATE CONVERT FORCE REPLICA CLUSTER NO"
    " INHERIT ORDER COMMENT ENGINE ALGORITHM LOCK CHARACTER DEFAULT AUTO_INCREMENT ROW_FORMAT WITH WITHOUT"
)
# These follow a column's type, or replace it in an action that does not change the type.
_COLUMN_OPTIONS = _split_words(
    "; NOT NULL DEFAULT PRIMARY UNIQUE REFERENCES CHECK CONSTRAINT COLLATE GENERATED AS AUTO_INCREMENT IDENTITY"
    " AUTOINCREMENT COMMENT AFTER FIRST ON USING DROP ADD RESET RESTART OPTIONS VISIBLE INVISIBLE ENCRYPT UNSET"
    " CHARSET REMOVE CODEC TTL ENCODE SET END ELSE IF GO"
)


class _Cursor:
    """A position in a sequence of tokens."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens, self.index = tokens, 0

    def peek_token(self, distance: int = 0) -> Token:
        index = self.index + distance
        return self.tokens[index] if 0 <= index < len(self.tokens) else _END

    def accept(self, *phrases: str) -> bool:
        """Advance past the first of `phrases` that is next, and return whether there is one."""
        for keywords in map(str.split, phrases):
            if all(self.peek_token(index).keyword == keyword for index, keyword in enumerate(keywords)):
                self.index += len(keywords)
                return True
        return False

    def read_name(self) -> str:
        """Read a name with its qualifiers and without quotes. Return "" if no name is next."""
        self.accept("IF EXISTS", "IF NOT EXISTS")
        parts: list[str] = []
        while True:
            token = self.peek_token()
            is_symbol = token.kind == TokenKind.WORD and token.keyword in ";,()*=+||"
            is_quoted = not (token.kind == self.peek_token(-1).kind == TokenKind.WORD)
            continues_name = (
                not parts or "." in (parts[-1], token.keyword) or (token.is_attached and not is_quoted)
            )
            if is_symbol or token.kind in (TokenKind.INVALID, TokenKind.BATCH_END) or not continues_name:
                return re.sub(r"%(?:\(\w+\)|\d\$)?[sIv]", UNKNOWN, "".join(parts))
            parts.append(token.text)
            self.index += 1

    def read_names(self) -> list[str]:
        names = [self.read_name()]
        while self.accept(","):
            names.append(self.read_name())
        return names

    def read_list(self, end_keywords: frozenset[str] = frozenset()) -> list[_Cursor]:
        """Read comma-separated items up to an unmatched `)`, one of `end_keywords`, or the end of the statement."""
        items, start, depth = [], self.index, 0
        while not self._is_at_next_statement():
            keyword = self.peek_token().keyword
            if not depth and (keyword == ")" or keyword in end_keywords):
                break
            depth += (keyword == "(") - (keyword == ")")
            if keyword == "," and not depth:
                items.append(_Cursor(self.tokens[start : self.index]))
                start = self.index + 1
            self.index += 1
        return [*items, _Cursor(self.tokens[start : self.index])]

    def _is_at_next_statement(self) -> bool:
        token, next_keyword = self.peek_token(), self.peek_token(1).keyword
        if token.keyword in _DDL_VERBS:
            return next_keyword in ("TABLE", "SCHEMA", "DATABASE") or token.keyword == "CREATE"
        is_element_name = (
            self.peek_token(-1).keyword in ("(", ",", "COLUMN", "DROP", ".") and token.keyword != ";"
        )
        return token.kind == TokenKind.INVALID or (
            token.keyword in _STATEMENT_KEYWORDS and not is_element_name
        )

    def is_at_column(self) -> bool:
        """Advance past `COLUMN`, and return whether a column is next rather than a constraint or another object."""
        if self.accept("COLUMN", "COLUMNS"):
            return True
        previous_keyword, keyword, next_keyword = (
            self.peek_token(distance).keyword for distance in (-1, 0, 1)
        )
        is_object = (
            previous_keyword == "DROP"
            and keyword in _OBJECT_KEYWORDS
            and next_keyword not in (";", "CASCADE")
        )
        return not (is_object or keyword in _CONSTRAINT_KEYWORDS)

    def read_type(self) -> str:
        """Read a column's type, and return it normalized. Return "" if no type is next."""
        parts: list[str] = []
        while (token := self.peek_token()).keyword not in _COLUMN_OPTIONS or (
            token.keyword == "SET" and not parts
        ):
            if (token.keyword, self.peek_token(1).keyword) == ("CHARACTER", "SET"):
                break
            parts.append(normalize_type_name(token.text) if token.keyword else token.text)
            self.index += 1
        return " ".join(parts)


def iter_sql_operations(source: str, first_line: int = 1, depth: int = 0) -> Iterator[Operation]:
    """Yield the operations of `source`, including those in `DO` blocks, dynamic SQL and routines that it calls."""
    cursor = _Cursor(tokenize_sql(source, first_line))
    word_counts = Counter(token.text.upper() for token in cursor.tokens)
    word_counts.subtract(_iter_routine_declarations(cursor.tokens))
    batch_ends = [index for index, token in enumerate(cursor.tokens) if token.kind == TokenKind.BATCH_END]
    expects_sql_string = False
    while cursor.index < len(cursor.tokens):
        token, previous_keyword = cursor.peek_token(), cursor.peek_token(-1).keyword
        if token.kind == TokenKind.STRING and expects_sql_string and depth < _MAX_NESTING_DEPTH:
            yield from iter_sql_operations(_read_string_expression(cursor), token.line, depth + 1)
            continue
        cursor.index += 1
        match token.keyword:
            case ";" | "UPDATE" | "PRINT" | "RAISE" | "RAISERROR":
                expects_sql_string = False
            case "DO" | "EXEC" | "EXECUTE" | "PREPARE" | "SP_EXECUTESQL":
                expects_sql_string = token.keyword == "PREPARE" or _is_at_sql_string(cursor)
            case "SET" | "DECLARE" | "SELECT" | ":=":  # A variable may hold SQL that is executed later.
                is_assignment = token.keyword == ":=" or cursor.peek_token().keyword.startswith("@")
                if is_assignment and any(word_counts[word] for word in ("EXEC", "EXECUTE")):
                    expects_sql_string = True
            case "GRANT" | "REVOKE" | "DENY":
                while cursor.peek_token().keyword not in ("ON", "TO", "FROM", ";"):
                    cursor.index += 1
            case "CREATE":
                cursor.accept("OR REPLACE", "OR ALTER")
                if _skip_to_routine_name(cursor):
                    expects_sql_string = word_counts[cursor.read_name().rpartition(".")[2].upper()] > 0
                    if not expects_sql_string:
                        _skip_routine_body(cursor, batch_ends)
                else:
                    yield from _parse_create(cursor, token.line)
            case "DROP" if cursor.peek_token(-3).keyword not in ("PUBLICATION", "EXTENSION"):
                yield from _parse_drop(cursor, token.line)
            case "ALTER":
                yield from _parse_alter(cursor, token.line)
            case "RENAME" if cursor.accept("TABLE", "TABLES") or previous_keyword == ";":
                for item in cursor.read_list():
                    yield _parse_rename(item, item.peek_token().line or token.line)
            case "TRUNCATE" if cursor.accept("TABLE") or previous_keyword in (";", "BEGIN", "THEN"):
                cursor.accept("ONLY")
                yield from (
                    _build_table_operation(Action.TRUNCATE, token.line, name) for name in cursor.read_names()
                )
            case "INSERT":
                expects_sql_string = False
                yield from _parse_insert(cursor, token.line)
            case "INTO" if previous_keyword != "MERGE":  # `SELECT ... INTO table FROM` creates the table.
                name = cursor.read_name()
                if name and cursor.peek_token().keyword == "FROM" and not depth:
                    yield Operation(Action.CREATE, token.line, name)
            case _ if token.kind == TokenKind.INVALID:
                if re.search(_DESTRUCTIVE_TEXT, token.text):
                    yield Operation(Action.UNPARSED, token.line)
            case _ if token.kind != TokenKind.STRING and token.text.upper() == "SP_RENAME":
                expects_sql_string = False
                yield from _parse_sp_rename(cursor, token.line)


def _is_at_sql_string(cursor: _Cursor) -> bool:
    """Return whether the operand of `DO` or `EXECUTE` is SQL text, rather than a procedure's name."""
    token = cursor.peek_token()
    return token.kind == TokenKind.STRING or token.keyword in ("(", "LANGUAGE", "IMMEDIATE", "FORMAT")


def _read_string_expression(cursor: _Cursor) -> str:
    """Read a string and whatever is concatenated to it. An operand that is not a string becomes `UNKNOWN`."""
    operators = (",",) if cursor.peek_token(-2).keyword == "CONCAT" else ("||", "+")
    parts = [cursor.peek_token().text]
    cursor.index += 1
    while cursor.accept(*operators):
        if cursor.peek_token().kind == TokenKind.STRING:
            parts.append(cursor.peek_token().text)
            cursor.index += 1
        else:
            parts.append(UNKNOWN)
            cursor.read_list(frozenset(("||", "+", ",")))
    return "".join(parts)


def _skip_to_routine_name(cursor: _Cursor) -> bool:
    """Advance to the name if a routine's declaration is next, and return whether it is."""
    max_distance = 10 if cursor.peek_token().keyword == "DEFINER" else 1
    for distance in range(max_distance):
        if cursor.peek_token(distance).keyword in _ROUTINE_TYPES:
            cursor.index += distance + 1
            return True
    return False


def _iter_routine_declarations(tokens: Sequence[Token]) -> Iterator[str]:
    """Yield a routine's uppercase name for each statement that names it without calling it."""
    cursor = _Cursor(tokens)
    while cursor.index < len(tokens):
        cursor.index += 1
        if cursor.peek_token(-1).keyword in _ROUTINE_TYPES:
            yield cursor.read_name().rpartition(".")[2].upper()


def _skip_routine_body(cursor: _Cursor, batch_ends: list[int]) -> None:
    """Advance past a routine that is only declared, if one of the token indexes `batch_ends` shows where it ends.

    A body in a string needs no skipping, since strings are not read.
    """
    if (position := bisect(batch_ends, cursor.index - 1)) < len(batch_ends):
        cursor.index = batch_ends[position]


def _build_table_operation(action: Action, line: int, table: str, category: str = "") -> Operation:
    return Operation(action if table else Action.UNPARSED, line, table, category=category)


def _accept_table_keyword(cursor: _Cursor) -> bool:
    while cursor.peek_token().keyword in _TABLE_MODIFIERS:
        cursor.index += 1
    return cursor.accept("TABLE", "TABLES")


def _parse_create(cursor: _Cursor, line: int) -> Iterator[Operation]:
    cursor.accept("GLOBAL", "LOCAL")
    is_temporary = cursor.accept("TEMP", "TEMPORARY")
    if not (_accept_table_keyword(cursor) or cursor.accept("SCHEMA", "DATABASE")):
        return
    may_exist = cursor.accept("IF NOT EXISTS") and not is_temporary
    table, columns = cursor.read_name(), None
    if cursor.accept("("):
        definitions = [item for item in cursor.read_list() if _is_column_definition(item)]
        columns = {item.read_name(): item.read_type() for item in definitions}
        cursor.accept(")")
    yield Operation(Action.CREATE_IF_ABSENT if may_exist else Action.CREATE, line, table, columns=columns)
    cursor.accept("AS")
    yield from _parse_select(cursor, line, table)


def _is_column_definition(item: _Cursor) -> bool:
    keyword = item.peek_token().keyword
    # SQLite and PostgreSQL allow a column named `key`. MySQL's `KEY name (columns)` has a list that is no size.
    if keyword in ("KEY", "INDEX"):
        lists = (index for index in (1, 2) if item.peek_token(index).keyword == "(")
        return all(item.peek_token(index + 1).keyword.isdigit() for index in lists)
    return bool(item.tokens) and keyword not in _CONSTRAINT_KEYWORDS


def _parse_insert(cursor: _Cursor, line: int) -> Iterator[Operation]:
    cursor.accept("OR IGNORE", "OR REPLACE", "IGNORE")
    cursor.accept("INTO")
    table = cursor.read_name()
    if cursor.accept("(") and cursor.peek_token().keyword != "SELECT":
        cursor.read_list()
        cursor.accept(")")
    yield from _parse_select(cursor, line, table)


def _parse_select(cursor: _Cursor, line: int, target_table: str) -> Iterator[Operation]:
    """Yield the copy into `target_table`, if a `SELECT` from a table is next."""
    if not cursor.accept("SELECT"):
        return
    items = cursor.read_list(frozenset(("FROM",)))
    has_wildcard = any(item.tokens and item.tokens[-1].keyword == "*" for item in items)
    words = None if has_wildcard else {token.text.lower(): "" for item in items for token in item.tokens}
    if cursor.accept("FROM") and (source_table := cursor.read_name()):
        yield Operation(Action.COPY, line, target_table, other_name=source_table, columns=words)


def _parse_drop(cursor: _Cursor, line: int) -> Iterator[Operation]:
    category = cursor.peek_token().keyword.lower()
    if _accept_table_keyword(cursor):
        yield from (_build_table_operation(Action.DROP, line, name) for name in cursor.read_names())
    elif cursor.accept("SCHEMA", "DATABASE"):
        yield from (_build_table_operation(Action.DROP, line, name, category) for name in cursor.read_names())


def _parse_rename(cursor: _Cursor, line: int) -> Operation:
    """Parse `old TO new`, for a table."""
    table = cursor.read_name()
    if not (table and cursor.accept("TO")):
        return Operation(Action.UNPARSED, line)
    return Operation(Action.RENAME, line, table, other_name=cursor.read_name())


def _parse_sp_rename(cursor: _Cursor, line: int) -> Iterator[Operation]:
    cursor.accept("(")
    arguments = {}
    for parameter in ("OBJNAME", "NEWNAME", "OBJTYPE"):
        cursor.accept("@")
        if cursor.peek_token(1).keyword == "=":
            parameter = cursor.peek_token().keyword.lstrip("@")
            cursor.index += 2
        is_variable = cursor.peek_token(-1).keyword == "@" or cursor.peek_token().keyword.startswith("@")
        name = re.sub(r'[\[\]"]', "", cursor.read_name())
        arguments[parameter] = UNKNOWN if is_variable else name
        if not cursor.accept(","):
            break
    name, new_name = arguments.get("OBJNAME", UNKNOWN), arguments.get("NEWNAME", UNKNOWN)
    object_type = arguments.get("OBJTYPE", "OBJECT").upper()
    qualifier, _, last_name = name.rpartition(".")
    if object_type == "COLUMN" or (object_type == "OBJECT" and name.count(".") == 2):
        if not re.match(r"(?i)(?:pk|ix|uq)_", last_name):
            yield Operation(Action.RENAME, line, qualifier or UNKNOWN, last_name, new_name)
    # An object is a table unless it has the conventional prefix of a constraint, index, procedure or view.
    elif object_type == "OBJECT" and not re.match(r"(?i)(?:pk|fk|df|ck|uq|ix|u?sp|vw|trg?)_", last_name):
        yield Operation(Action.RENAME, line, name, other_name=new_name)


def _parse_alter(cursor: _Cursor, line: int) -> Iterator[Operation]:
    if not _accept_table_keyword(cursor):
        return
    cursor.accept("IF EXISTS")
    cursor.accept("ONLY")
    if not (table := cursor.read_name()):
        yield Operation(Action.UNPARSED, line)
        return
    cursor.accept("*", "WITH CHECK", "WITH NOCHECK")
    if cursor.accept("ON CLUSTER"):
        cursor.read_name()
    dropped_kind = ""
    for item in chain.from_iterable(map(_split_clauses, cursor.read_list())):
        target = Operation(Action.DROP, item.peek_token().line or line, table)
        # SQL Server and Snowflake list several columns after one `DROP COLUMN`.
        keyword, next_keyword = item.peek_token().keyword, item.peek_token(1).keyword
        if keyword in ("COLUMN", "CONSTRAINT") and dropped_kind:
            dropped_kind = keyword
        elif keyword == "DROP":
            dropped_kind = next_keyword
        elif keyword in _ALTER_KEYWORDS and len(item.tokens) > 1:
            dropped_kind = ""
        if dropped_kind == "COLUMN" and keyword != "DROP" and next_keyword != "=" and item.tokens:
            item.accept("COLUMN")
            yield _read_column(item, target)
        else:
            yield from _parse_alter_action(item, target)
        if dropped_kind == "COLUMN" and item.index < len(item.tokens):
            dropped_kind = ""  # The next statement has begun without a semicolon.
    if (token := cursor.peek_token()).kind == TokenKind.INVALID and re.search(
        r"(?i)\b(?:drop|rename)\b", token.text
    ):
        yield Operation(Action.UNPARSED, line)


def _split_clauses(item: _Cursor) -> list[_Cursor]:
    """Split Oracle's `ADD (...) DROP (...)`, which has no comma between its actions."""
    starts = [
        index
        for index, (token, next_token) in enumerate(pairwise(item.tokens))
        if index and token.keyword in ("ADD", "DROP", "MODIFY") and next_token.keyword in ("(", "COLUMN")
    ]
    return [_Cursor(item.tokens[start:end]) for start, end in pairwise([0, *starts, len(item.tokens)])]


def _read_column(cursor: _Cursor, operation: Operation) -> Operation:
    """Return `operation` for the column whose name is next."""
    line = cursor.peek_token().line or operation.line
    column = cursor.read_name()
    return operation._replace(line=line, column=column) if column else Operation(Action.UNPARSED, line)


def _list_column_items(cursor: _Cursor) -> list[_Cursor]:
    """Return a cursor at each column that is next: one, a list in parentheses, or none if another object is next."""
    if not cursor.is_at_column():
        return []
    cursor.accept("IF EXISTS")
    return cursor.read_list() if cursor.accept("(") else [cursor]


def _parse_alter_action(cursor: _Cursor, target: Operation) -> Iterator[Operation]:
    """Yield the operations of one action of `ALTER TABLE`. `target` has its table and line."""
    if cursor.accept("DROP", "SET UNUSED"):
        yield from (_read_column(item, target) for item in _list_column_items(cursor))
    elif cursor.accept("ADD"):
        may_exist = any(token.keyword == "EXISTS" for token in cursor.tokens)
        for item in _list_column_items(cursor):
            action = Action.CREATE_IF_ABSENT if may_exist else Action.CREATE
            yield target._replace(
                action=action, column=item.read_name() or UNKNOWN, column_type=item.read_type()
            )
    elif cursor.accept("SET SCHEMA"):
        new_name = f"{cursor.read_name()}.{target.table.rpartition('.')[2]}"
        yield target._replace(action=Action.RENAME, other_name=new_name)
    elif cursor.accept("RENAME"):
        operation = target._replace(action=Action.RENAME)
        if cursor.accept("TO", "AS") or all(token.keyword != "TO" for token in cursor.tokens):
            yield operation._replace(other_name=cursor.read_name())
        elif cursor.is_at_column():
            operation = _read_column(cursor, operation)
            cursor.accept("TO")
            yield operation._replace(other_name=cursor.read_name())
    elif cursor.accept("CHANGE") and cursor.is_at_column():
        operation = _read_column(cursor, target._replace(action=Action.RETYPE))
        new_name = cursor.read_name()
        is_rename = operation.column and new_name.lower() != operation.column.lower()
        operation = operation._replace(other_name=new_name, column_type=cursor.read_type())
        yield operation._replace(action=Action.RENAME) if is_rename else operation
    elif cursor.accept("ALTER", "MODIFY"):
        for item in _list_column_items(cursor):
            operation = _read_column(item, target._replace(action=Action.RETYPE))
            item.accept("SET DATA TYPE", "TYPE")
            # `SET (...)` is a MySQL type after `MODIFY`, but PostgreSQL's options after `ALTER`.
            is_option = item.peek_token().keyword == "SET" and cursor.tokens[0].keyword == "ALTER"
            if item.accept("RENAME TO"):  # H2's syntax.
                yield operation._replace(action=Action.RENAME, other_name=item.read_name())
            elif not is_option and (column_type := item.read_type()):
                yield operation._replace(column_type=column_type)
