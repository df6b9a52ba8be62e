"""Notices of the kind `migration`."""

import pytest

from notice_support import list_change_notices

DJANGO_MIGRATION = "class Migration:\n    operations = [\n{}    ]\n"
RAILS_MIGRATION = "class A < ActiveRecord::Migration[8.0]\n  def change\n    {}\n  end\nend\n"
CREATE_ORDER_MIGRATION = DJANGO_MIGRATION.format(
    '        CreateModel("Order", [("total", models.IntegerField()), ("note", models.CharField())]),\n'
)

# Each case has the files before the change, the changed files, and the expected notices as `path:line text`.
CASES = {
    "sql": (
        {},
        {
            "db/0042.sql": "-- DROP TABLE a;\nDROP TABLE IF EXISTS carts;\nALTER TABLE orders\n  DROP COLUMN total,\n"
            '  DROP CONSTRAINT c, ALTER x DROP NOT NULL,\n  ALTER COLUMN "n" TYPE text;\nALTER TABLE b RENAME TO c;\n'
            "INSERT INTO log VALUES ('DROP TABLE d');\n-- migrate:down\nDROP TABLE e;\n"
        },
        [
            "db/0042.sql:2 drops the table carts",
            "db/0042.sql:4 drops the column orders.total",
            "db/0042.sql:6 changes the type of the column orders.n",
            "db/0042.sql:7 renames the table b",
        ],
    ),
    "sql without data loss": (
        {},
        {
            "schema.sql": "DROP TABLE IF EXISTS a;\nCREATE TABLE a (b int);\n",
            "migrations/1.down.sql": "DROP TABLE a;\n",
            "prisma/migrations/2_x/migration.sql": 'CREATE TABLE "new_A" (b int);\nDROP TABLE "A";\n'
            'ALTER TABLE "new_A" RENAME TO "A";\n',
            "tests/a.sql": "DROP TABLE b;\n",
        },
        [],
    ),
    "django": (
        {"shop/migrations/0001_a.py": CREATE_ORDER_MIGRATION},
        {
            "shop/migrations/0002_b.py": DJANGO_MIGRATION.format(
                '        AlterField("order", "total", models.DecimalField()),\n'
                '        AlterField("order", "note", models.CharField(help_text="x")),\n'
                '        RemoveField(model_name="order", name="paid"),\n'
                '        SeparateDatabaseAndState(state_operations=[DeleteModel("Cart")]),\n'
                '        RunSQL("SELECT 1", reverse_sql="DROP TABLE a"),\n'
            )
        },
        [
            "shop/migrations/0002_b.py:3 changes the type of the field order.total",
            "shop/migrations/0002_b.py:5 drops the field order.paid",
        ],
    ),
    "alembic": (
        {},
        {
            "alembic/versions/ab_x.py": 'def upgrade():\n    with op.batch_alter_table("a") as batch:\n'
            '        batch.drop_column("b")\n    op.alter_column("a", "c", new_column_name="d")\n'
            'def downgrade():\n    op.drop_table("e")\n'
        },
        [
            "alembic/versions/ab_x.py:3 drops the column a.b",
            "alembic/versions/ab_x.py:4 renames the column a.c",
        ],
    ),
    "rails": (
        {},
        {
            "db/migrate/1_x.rb": "class X\n  def up\n    remove_column :a, :b\n    change_table :c do |t|\n"
            "      t.change :d, :text\n    end\n    execute <<~SQL\n      DROP TABLE e;\n    SQL\n  end\n"
            "  def down\n    drop_table :f\n  end\nend\n"
        },
        [
            "db/migrate/1_x.rb:3 drops the column a.b",
            "db/migrate/1_x.rb:5 changes the type of the column c.d",
            "db/migrate/1_x.rb:8 drops the table e",
        ],
    ),
    "migrations outside the usual directories": (
        {"db/post_migrate/001_create_carts.rb": RAILS_MIGRATION.format("create_table :carts")},
        {
            "db/post_migrate/002_trim.rb": RAILS_MIGRATION.format("drop_table :a\n    revert CreateCarts"),
            "db/revisions/0123456789ab_x.py": 'down_revision = None\nop.drop_table("b")\n',
            "modelmigration/v2/v10.go": 'package m\nfunc Trim(x E) { x.DropTables("d") }\n',
            "puzzles/001_tables.rb": "drop_table :c\n",
        },
        [
            "db/post_migrate/002_trim.rb:3 drops the table a",
            "db/post_migrate/002_trim.rb:4 drops the table carts",
            "db/revisions/0123456789ab_x.py:2 drops the table b",
            "modelmigration/v2/v10.go:2 drops the table d",
        ],
    ),
    "a field that only Django's state defines": (
        {
            "shop/migrations/0001_a.py": DJANGO_MIGRATION.format(
                'SeparateDatabaseAndState(state_operations=[AddField("a", "b", models.TextField())])'
            )
        },
        {"shop/migrations/0002_b.py": DJANGO_MIGRATION.format('AlterField("a", "b", models.DateField())')},
        ["shop/migrations/0002_b.py:3 changes the type of the field a.b"],
    ),
    "a table rebuild outside the usual directories": (
        {"0000_a.sql": "CREATE TABLE `a` (`id` integer, `b` text);\n"},
        {
            "0001_b.sql": 'CREATE TABLE `t` (`id` integer);\nINSERT INTO `t`("id") SELECT "id" FROM `a`;\n'
            "DROP TABLE `a`;--> statement-breakpoint\nALTER TABLE `t` RENAME TO `a`;\n"
            "CREATE TABLE IF NOT EXISTS c (d int);\nALTER TABLE c DROP d;\n"
        },
        ["0001_b.sql:3 drops the column a.b", "0001_b.sql:6 drops the column c.d"],
    ),
    "rollback scripts": (
        {"sql/1_orders_up.sql": "SELECT 1;\n", "sql/2_carts.sql": "SELECT 1;\n"},
        {
            "sql/1_orders_down.sql": "DROP TABLE a;\n",
            "sql/2_remove_drill_down.sql": "DROP TABLE b;\n",
            "sql/U3__c.sql": "DROP TABLE c;\n",
            "migrations/4_drill_down/migration.sql": "DROP TABLE d;\n",
        },
        [
            "migrations/4_drill_down/migration.sql:1 drops the table d",
            "sql/2_remove_drill_down.sql:1 drops the table b",
        ],
    ),
    "SQLite's table rebuilds": (
        {
            "migrations/1/migration.sql": "CREATE TABLE a (id int, b text);\nCREATE TABLE c (id int, d text);\n",
            "migrations/2/migration.sql": "ALTER TABLE a ADD e text;\nCREATE TABLE f (id int, g text, h int);\n",
        },
        {
            "migrations/9/migration.sql": 'CREATE TABLE "new_a" ("id" INTEGER NOT NULL, b TEXT, UNIQUE (b));\n'
            'INSERT INTO "new_a" ("id", b) SELECT "id", b FROM "a";\nDROP TABLE "a";\nALTER TABLE new_a RENAME TO a;\n',
            "migrations/10/migration.sql": "ALTER TABLE a RENAME TO old;\nCREATE TABLE a (id int, b text NOT NULL);\n"
            "INSERT INTO a SELECT * FROM old;\nDROP TABLE old;\n",
            "migrations/11/migration.sql": "CREATE TEMPORARY TABLE t AS SELECT id FROM c;\nDROP TABLE c;\n"
            "CREATE TABLE c (id int, d text);\nINSERT INTO c (id) SELECT id FROM t;\nDROP TABLE t;\n",
            "migrations/12/migration.sql": "CREATE TABLE IF NOT EXISTS t (id int, i text, h text);\n"
            "INSERT INTO t SELECT id, g, h FROM f;\nDROP TABLE f;\nALTER TABLE t RENAME TO f;\n",
        },
        [
            "migrations/11/migration.sql:2 drops the column c.d",
            "migrations/12/migration.sql:3 renames the column f.g",
            "migrations/12/migration.sql:3 changes the type of the column f.h",
            "migrations/9/migration.sql:3 drops the column a.e",
        ],
    ),
    "a column definition that repeats its type": (
        {"sql/V1__a.sql": "CREATE TABLE a (b int, c varchar(9), KEY k (b));\n"},
        {"sql/V2__b.sql": "ALTER TABLE a MODIFY b INTEGER NOT NULL,\n  MODIFY c varchar(5);\n"},
        ["sql/V2__b.sql:2 changes the type of the column a.c"],
    ),
    "existing migrations": (
        {
            "sql/V1__a.sql": "DROP TABLE a;\nSELECT 1;\n",
            "app/migrations/0001_a.py": CREATE_ORDER_MIGRATION,
            "migrations/2.sql": "B;\n",
        },
        {
            "sql/V1__a.sql": "DROP TABLE a;\nSELECT 2;\n",
            "app/migrations/0001_a.py": "# A note.\n" + CREATE_ORDER_MIGRATION,
            "migrations/2.sql": None,
        },
        ["migrations/2.sql:1 deletes an existing migration", "sql/V1__a.sql:2 edits an existing migration"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_change_gives_the_expected_notices(repo, case):
    files_before, files_after, expected = CASES[case]
    assert list_change_notices(repo, files_before, files_after) == expected


def test_unparsable_destructive_statement_hides_no_other_and_does_not_pass_a_gate(repo):
    repo.commit("Start")
    repo.commit("Drop", {"a.sql": "DROP TABLE ;\nDROP TABLE a;\n"})
    assert [notice["text"] for notice in repo.rank()["notices"]] == ["drops the table a"]
    repo.commit("Keep", {"a.sql": "DROP TABLE ;\n"})
    assert "a.sql" in repo.run_jitrisk("HEAD", "--fail-on", "notice", status=2).stderr
