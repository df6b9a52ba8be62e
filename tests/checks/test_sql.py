"""The schema changes that are found in SQL."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzing import iter_corrupted_texts
from jitrisk.checks.facts import Fact
from jitrisk.checks.migration.effects import iter_effects
from jitrisk.checks.migration.formats import list_operations
from jitrisk.checks.migration.operations import Action
from jitrisk.checks.records import NoticeType
from notice_support import summarize_migration


def iter_schema_changes(source):
    return iter_effects(list_operations("a.sql", source), lambda table: {})


identifiers = st.from_regex(r"x[a-z0-9]{1,8}", fullmatch=True)
# The expected fact of each statement, where {t} is a table and {c} is a column.
EXPECTED_FACTS = {
    "DROP TABLE IF EXISTS {t}": Fact(NoticeType.MIGRATION_DROPS, "{t}", "table"),
    "ALTER TABLE {t} DROP COLUMN {c}": Fact(NoticeType.MIGRATION_DROPS, "{t}.{c}", "column"),
    "ALTER TABLE {t} ADD y int, DROP {c}": Fact(NoticeType.MIGRATION_DROPS, "{t}.{c}", "column"),
    "ALTER TABLE {t} RENAME COLUMN {c} TO y": Fact(NoticeType.MIGRATION_RENAMES, "{t}.{c}", "column"),
    "ALTER TABLE {t} ALTER COLUMN {c} TYPE text": Fact(NoticeType.MIGRATION_RETYPES, "{t}.{c}", "column"),
    "ALTER TABLE {t} ALTER {c} DROP NOT NULL": None,
    "ALTER TABLE {t} DROP CONSTRAINT {c}": None,
    "INSERT INTO {t} VALUES ('it''s -- DROP TABLE y')": None,
}
TOKEN_SEPARATORS = [" ", "\n", "\t ", " /* it's DROP TABLE y; */ ", " -- it's DROP TABLE y;\n"]


@given(
    st.lists(st.tuples(st.sampled_from(sorted(EXPECTED_FACTS)), identifiers, identifiers), max_size=6),
    st.integers(0, 2**32),
)
def test_sql_facts_are_independent_of_case_layout_and_quoting(script, seed):
    rng = random.Random(seed)
    source, expected = "", []
    for template, table, column in script:
        quote_name = rng.choice(["{}", '"{}"', "`{}`", "[{}]"]).format
        statement = rng.choice([str, str.lower])(template).format(t=quote_name(table), c=quote_name(column))
        source += re.sub(
            r"('.*')| ", lambda match: match[1] or rng.choice(TOKEN_SEPARATORS), statement + "; "
        )
        if fact := EXPECTED_FACTS[template]:
            expected.append(fact._replace(name=fact.name.format(t=table, c=column)))
    assert [fact for fact, _ in iter_schema_changes(source)] == expected


@pytest.mark.parametrize("action", ["DROP NOT NULL", "SET NOT NULL", "SET DEFAULT 0", "DROP DEFAULT"])
def test_changing_a_constraint_or_default_is_not_a_type_change(action):
    assert list(iter_schema_changes(f"ALTER TABLE orders ALTER COLUMN note {action};")) == []


SCRIPTS = {
    # Quoting and comments.
    "COMMENT ON TABLE a IS $$it's old$$; DROP TABLE b;": "drops b",
    "COMMENT ON TABLE a IS $x$DROP TABLE c; it's$x$; DROP TABLE b;": "drops b",
    r"SELECT E'it\'s'; DROP TABLE b; SELECT E'it\'s';": "drops b",
    r"SELECT 'it\'s'; DROP TABLE b; SELECT 'it\'s';": "drops b",
    r"SELECT '\''; DROP TABLE b; SELECT '\'';": "drops b",
    r"SELECT 'C:\'; DROP TABLE b; SELECT 'D:\';": "drops b",
    r"SELECT 'a\' DROP TABLE c \' b'; DROP TABLE b;": "drops b",
    "SELECT q'[it's]' FROM dual; DROP TABLE b;": "drops b",
    'INSERT INTO a VALUES ("it\'s; DROP TABLE c"); DROP TABLE `b`;': "drops b",
    "# it's a DROP TABLE c\nDROP TABLE b; # don't\nDROP TABLE d;": "drops b, drops d",
    "#DROP TABLE c\nDROP TABLE b;": "drops b",
    "SELECT a #>> '{b}', ARRAY['x]'], c[1] FROM t; DROP TABLE b;": "drops b",
    "/* a /* b */ DROP TABLE c; */ DROP TABLE b;": "drops b",
    "/* a /* b */ DROP TABLE b;": "drops b",
    "DROP TABLE [dbo].[Bob's Orders]": "drops dbo.Bob's Orders",
    "COPY a FROM stdin;\nit's\tDROP TABLE c\n\\.\n\\echo it's\nDROP TABLE b;": "drops b",
    "SELECT 'it's'; DROP TABLE b; SELECT 'x';": "drops b",
    "DROP TABLE a; SELECT 'open;\nDROP TABLE b;": "drops a, drops b",
    "THIS IS (NOT SQL; DROP TABLE b;": "drops b",
    "REM it's old\nDROP TABLE a;\nPROMPT don't\nDROP TABLE b;": "drops a, drops b",
    'ALTER TABLE"a"DROP COLUMN"b";': "drops a.b",
    # Placeholders.
    "DROP TABLE #{p}a, <%= s %>.b, :'s'.c;": "drops #{p}a, drops <%= s %>.b, drops :'s'.c",
    "DROP TABLE ${schema}.a, {{ prefix }}b, c_${n}, $(db).d, :s.e;": (
        "drops ${schema}.a, drops {{ prefix }}b, drops c_${n}, drops $(db).d, drops :s.e"
    ),
    "ALTER TABLE ${flyway:defaultSchema}.a DROP b;": "drops ${flyway:defaultSchema}.a.b",
    'DROP TABLE "${schema}"."a";': "drops ${schema}.a",
    "DROP TABLE @extschema@.a;": "drops @extschema@.a",
    "{% if x %}DROP TABLE a;{% endif %}": "drops a",
    # Statements.
    "ALTER TABLE a ADD (x int) DROP (b) MODIFY (c int);": "drops a.b, retypes a.c",
    "ALTER TABLE a DROP COLUMN b, ROW_FORMAT DYNAMIC; ALTER TABLE a ALTER c RENAME TO d;": "drops a.b, renames a.c",
    "EXEC sp_rename a, b; EXEC sp_rename @old, @new; EXEC sp_rename @objname = @old": (
        "renames a, renames ?, renames ?"
    ),
    "DROP TABLE a CASCADE CONSTRAINTS PURGE;": "drops a",
    "DROP TABLE 2fa_codes;": "drops 2fa_codes",
    "DROP SCHEMA IF EXISTS a CASCADE; DROP DATABASE b;": "drops a, drops b",
    "TRUNCATE a, b; SELECT TRUNCATE(1.5, 0);": "drops a, drops b",
    "RENAME TABLE a TO b, c TO d; RENAME e TO f;": "renames a, renames c, renames e",
    "ALTER TABLE a DROP COLUMN b, c, CONSTRAINT d;": "drops a.b, drops a.c",
    "ALTER TABLE a DROP CONSTRAINT d, COLUMN b;": "drops a.b",
    "ALTER TABLE a DROP COLUMN b, comment, [key];": "drops a.b, drops a.comment, drops a.key",
    "ALTER TABLE a DROP b, COMMENT 'x', ALGORITHM=INPLACE, LOCK=NONE;": "drops a.b",
    "ALTER TABLE a DROP (b, c); ALTER TABLE a SET UNUSED (d);": "drops a.b, drops a.c, drops a.d",
    "ALTER TABLE a DROP period; ALTER TABLE a DROP COLUMN IF EXISTS key CASCADE;": "drops a.period, drops a.key",
    "ALTER TABLE a DROP PRIMARY KEY, DROP FOREIGN KEY b, DROP INDEX c, DROP PERIOD FOR SYSTEM_TIME;": "",
    "ALTER TABLE a MODIFY (b VARCHAR2(10), c NOT NULL, d DEFAULT 0);": "retypes a.b",
    "ALTER TABLE a MODIFY d NOT NULL; ALTER TABLE a MODIFY e NULL;": "",
    "ALTER TABLE a MODIFY b SET('x'), CHANGE c c text, CHANGE d e int;": "retypes a.b, retypes a.c, renames a.d",
    "ALTER TABLE a ALTER b SET DATA TYPE text, ALTER c SET (n_distinct = 1), OWNER TO x, DROP d;": (
        "retypes a.b, drops a.d"
    ),
    "ALTER TABLE a ALTER COLUMN type TYPE text USING f(type, 1);": "retypes a.type",
    "ALTER TABLE a ALTER COLUMN b ADD GENERATED ALWAYS AS IDENTITY, ALTER CONSTRAINT c DEFERRABLE;": "",
    "ALTER TABLE a RENAME CONSTRAINT b TO c; ALTER TABLE a RENAME INDEX b TO c; ALTER INDEX a RENAME TO b;": "",
    "ALTER TABLE a MODIFY period int; ALTER TABLE a MODIFY ORDER BY b;": "retypes a.period",
    "CREATE TRIGGER t AFTER INSERT ON a EXECUTE FUNCTION f(); DROP TABLE b; SELECT 1\n/\n2;": "drops b",
    "CREATE PROCEDURE p IS BEGIN EXECUTE IMMEDIATE 'DROP TABLE a'; END;\n/\nDROP TABLE b;": "drops b",
    "ALTER TABLE a RENAME b; ALTER TABLE c SET SCHEMA d;": "renames a, renames c",
    "ALTER TABLE a ON CLUSTER '{cluster}' DROP COLUMN b;": "drops a.b",
    "ALTER TABLE `p.d.a` DROP COLUMNS (b, c);": "drops p.d.a.b, drops p.d.a.c",
    "ALTER TABLE a ADD b int REFERENCES c ON DELETE SET NULL ON UPDATE CASCADE, DROP d;": "drops a.d",
    "ALTER PUBLICATION p DROP TABLE a; GRANT DROP TABLE, TRUNCATE ON a TO b; DROP VIEW v; DROP INDEX i;": "",
    "DROP TEMPORARY TABLE a; DROP TABLE #b;": "",
    # SQL Server's batches need no semicolons.
    "IF OBJECT_ID('a') IS NOT NULL DROP TABLE a\nGO\nALTER TABLE b DROP COLUMN c\nDROP TABLE d": (
        "drops a, drops b.c, drops d"
    ),
    "ALTER TABLE a DROP COLUMN b\nUPDATE a SET c = 1, d = 2\nSELECT e, f FROM a": "drops a.b",
    "EXEC sp_rename 'dbo.a.b', 'c', 'COLUMN'; EXECUTE sys.sp_rename N'[d]', N'e';": "renames dbo.a.b, renames d",
    "EXEC sp_rename @newname = N'c', @objname = N'a.b', @objtype = 'column'": "renames a.b",
    "EXEC sp_rename 'a.i', 'j', 'INDEX'; EXEC sp_rename 'PK_a', 'PK_b'; EXEC sp_rename 'a.IX_b', 'c'": "",
    # Blocks, routines and dynamic SQL.
    "DO $$ BEGIN IF x THEN ALTER TABLE a DROP b; END IF; RAISE NOTICE 'DROP TABLE c'; END $$;": "drops a.b",
    "DO LANGUAGE plpgsql $b$ BEGIN EXECUTE format('DROP TABLE %I', t); END $b$;": "drops ?",
    "BEGIN EXECUTE IMMEDIATE 'ALTER TABLE ' || f(t) || ' DROP COLUMN b'; END;\n/\n": "drops ?.b",
    "EXEC('DROP TABLE a'); EXEC sp_executesql N'DROP TABLE b';": "drops a, drops b",
    "EXEC(N'ALTER TABLE [a] DROP CONSTRAINT [' + @name + '];'); ALTER TABLE [a] DROP COLUMN [b];": "drops a.b",
    "SET @s = IF(x, 'ALTER TABLE a DROP b', 'SELECT 1'); PREPARE p FROM @s; EXECUTE p;": "drops a.b",
    "SET @s = (SELECT IF((SELECT 1 FROM t WHERE n = 'x'), 'DROP TABLE a', '')); PREPARE p FROM @s; EXECUTE p;": (
        "drops a"
    ),
    "SET @s = CONCAT('ALTER TABLE ', @t, ' DROP b'); PREPARE p FROM @s; EXECUTE p;": "drops ?.b",
    "CREATE FUNCTION f() RETURNS void AS $$ DROP TABLE a; $$ LANGUAGE sql; DROP TABLE b;": "drops b",
    "CREATE FUNCTION f() RETURNS void AS $$ DROP TABLE a; $$ LANGUAGE sql; SELECT f();": "drops a",
    "DELIMITER $$\nCREATE PROCEDURE p() BEGIN DROP TABLE a; END$$\nDELIMITER ;\nDROP TABLE b;": "drops b",
    "DELIMITER //\nCREATE PROCEDURE p() BEGIN DROP TABLE a; END//\nDELIMITER ;\nCALL p();": "drops a",
    "CREATE OR ALTER PROCEDURE p AS TRUNCATE TABLE a\nGO\nDROP TABLE b": "drops b",
    # Objects of the same script.
    "CREATE TABLE a (b int); ALTER TABLE A DROP b; DROP TABLE public.a;": "",
    "CREATE TABLE archive.a (b int); DROP TABLE a;": "drops a",
    "CREATE TABLE IF NOT EXISTS a (b int); ALTER TABLE a DROP b;": "drops a.b",
    "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 1; DROP TABLE t;": "",
    "DROP TABLE a; CREATE TABLE a (b int);": "drops a",
    "ALTER TABLE a ADD t int; ALTER TABLE a DROP b; ALTER TABLE a RENAME t TO b;": "drops a.b",
    "ALTER TABLE a RENAME TO b; DROP TABLE b;": "drops a",
    "CREATE TABLE b (c int); INSERT INTO b SELECT c FROM a; DROP TABLE a;": "drops a",
    # Rollback sections.
    "/* Up */\nDROP TABLE a;\n/* Down */\nDROP TABLE b;": "drops a",
    "-- @up\nDROP TABLE a;\n-- @down\nDROP TABLE b;": "drops a",
    "DROP TABLE a;\n-- DOWN\nDROP TABLE b;": "drops a",
    "-- +goose Up\nDROP TABLE a;\n-- +goose Down\nDROP TABLE b;": "drops a",
    "-- migrate:down\nDROP TABLE b;\n-- migrate:up\nDROP TABLE a;": "drops a",
    "-- Up\nDROP TABLE a;\n-----\n-- Down\n-----\nDROP TABLE b;": "drops a",
    "# --- !Ups\nDROP TABLE a;\n# --- !Downs\nDROP TABLE b;": "drops a",
    "DROP TABLE a;\n---- create above / drop below ----\nDROP TABLE b;": "drops a",
    "DROP TABLE a;\n-- //@UNDO\nDROP TABLE b;": "drops a",
    "-- Rollback:\n--   restore the backup\nDROP TABLE a;": "drops a",
    "-- Down migration is not possible\nDROP TABLE a;": "drops a",
    "--changeset x:1\nDROP TABLE a;\n--rollback DROP TABLE b;\n--changeset x:2\nDROP TABLE c;": "drops a, drops c",
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_script_has_the_expected_effects(script):
    assert summarize_migration("a.sql", script) == SCRIPTS[script]


@pytest.mark.parametrize("script", ["DROP TABLE ;", "ALTER TABLE a DROP COLUMN ;", "SELECT 'x DROP TABLE a"])
def test_invalid_statement_that_may_be_destructive_is_marked(script):
    assert Action.UNPARSED in [operation.action for operation in list_operations("a.sql", script)]


def test_line_numbers_continue_in_a_block():
    script = "SELECT 'a\nb';\nDO $$\nBEGIN\n  DROP TABLE a;\nEND $$;\nDROP TABLE b;"
    assert [line for _, line in iter_schema_changes(script)] == [5, 7]


@pytest.mark.parametrize("template", sorted(EXPECTED_FACTS))
def test_schema_changes_of_corrupted_sql_are_within_the_source(template):
    statement = template.format(t="users", c='"name"')
    script = f"/* a */ {statement};\nDO $$ BEGIN\nEXECUTE 'DROP TABLE b'; {statement};\nEND $$; -- b\n"
    for source in iter_corrupted_texts(script, 100):
        for _, line in iter_schema_changes(source):
            assert 1 <= line <= source.count("\n") + 1, source
