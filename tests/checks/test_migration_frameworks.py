"""The schema changes that are found in migrations that are programs or changelogs."""

import pytest

from notice_support import summarize_migration

RAILS = {
    "%w[a b].each { drop_table it }; remove_references :c, :d": "drops a, drops b, drops c.d_id",
    "drop_table :a, :b, if_exists: true": "drops a, drops b",
    "drop_join_table :b, :a": "drops a_b",
    "remove_timestamps :a": "drops a.created_at, drops a.updated_at",
    "remove_column :a, :b, :string, null: false": "drops a.b",
    "safety_assured { remove_columns :a, :b, 'c', type: :text }": "drops a.b, drops a.c",
    "remove_reference :a, :b, polymorphic: true": "drops a.b_id, drops a.b_type",
    "remove_index :a, :b; change_column_null :a, :b, true; FileUtils.remove 'a'": "",
    "change_table(:a) { |t| t.remove :b, :c; t.rename :d, :e; t.remove_timestamps }": (
        "drops a.b, drops a.c, renames a.d, drops a.created_at, drops a.updated_at"
    ),
    "change_table(:a) { |t| remove_column :b, :c }": "drops b.c",
    "%i[b c].each { |column| remove_column :a, column }": "drops a.b, drops a.c",
    'TABLES = %w[a b].freeze\nTABLES.each do |table|\n drop_table "old_#{table}"\nend': "drops old_a, drops old_b",
    "columns.each { |column| remove_column :a, column }": "drops a.?",
    "{ a: :b }.each { |table, column| remove_column table, column }": "drops ?.?",
    "remove_columns :a, *%i[b c]": "drops a.b, drops a.c",
    "create_table :a\nremove_column :a, :b\ndrop_table :a": "",
    "add_column :a, :t, :int\nremove_column :a, :b\nrename_column :a, :t, :b": "drops a.b",
    "revert { create_table(:a) { |t| t.string :b } }": "drops a",
    "revert { add_column :a, :b, :text; add_reference :a, :c }": "drops a.b, drops a.c_id",
    "revert { change_table(:a) { |t| t.string :b, :c } }": "drops a.b, drops a.c",
    "revert { drop_table :a; remove_column :b, :c }": "",
    "revert { rename_column :a, :b, :c }": "renames a.c",
    "revert { revert { drop_table :a } }": "drops a",
    "reversible { |dir| dir.up { drop_table :a }; dir.down { drop_table :b } }": "drops a",
    "revert { reversible { |dir| dir.up { drop_table :a }; dir.down { drop_table :b } } }": "drops b",
    "execute(<<~SQL.squish)\n  ALTER TABLE #{name} DROP b\nSQL": "drops ?.b",
    "sql = <<~SQL\n  DROP TABLE a\nSQL\nconnection.execute(sql)": "drops a",
    "say <<~TEXT\n  Run DROP TABLE a later\nTEXT": "",
    'execute "ALTER TABLE \\"a\\" " \\\n "DROP b"': "drops a.b",
    "end\ndef down\n clean_up\nend\ndef clean_up\n drop_table :a": "",
    "clean_up\nend\ndef down\n clean_up\nend\ndef clean_up\n drop_table :a": "drops a",
}
PYTHON = {
    "T: str = 'a'; op.drop_table(T)\nasync def downgrade(): op.drop_table('b')": "drops a",
    "for c in ('b', 'c'): op.drop_column('a', c)": "drops a.b, drops a.c",
    "for c in get_columns(): op.drop_column('a', c)": "drops a.?",
    "for t, c in [('a', 'b')]: op.drop_column(t, c)": "drops ?.?",
    "for t in ['a', 'b']: op.execute(f'DROP TABLE old_{t}')": "drops old_a, drops old_b",
    "t = 'a'; op.drop_table(t); t = get_table(); op.drop_table(t)": "drops a, drops ?",
    "op.execute(sa.text('ALTER TABLE {} DROP b'.format(t)))": "drops ?.b",
    "op.execute('DROP TABLE %s' % t)": "drops ?",
    "op.execute('ALTER TABLE ' + t + ' DROP b')": "drops ?.b",
    "with op.batch_alter_table('a') as b: b.alter_column('c', type_=Text); op.drop_column('d', 'e')": (
        "retypes a.c, drops d.e"
    ),
    "op.alter_column('a', 'b', type_=sa.Text(), existing_type=sa.TEXT(), nullable=True)": "",
    "op.create_table('t'); op.drop_table('t')": "",
    "op.add_column('a', sa.Column('t')); op.alter_column('a', 't', new_column_name='b')": "",
    "[RemoveField('a', name) for name in ('b', 'c')]": "drops a.b, drops a.c",
    "RunSQL([('DROP TABLE a', None), 'DROP TABLE b'], 'DROP TABLE c')": "drops a, drops b",
    "AddField('a', 't', f); RemoveField('a', 'b'); RenameField('a', 't', 'b')": "drops a.b",
    "RunPython(noop, restore)\ndef restore(): cursor.execute('DROP TABLE a')": "",
    "RunPython(reverse_names)\ndef reverse_names(): cursor.execute('DROP TABLE a')": "drops a",
}
PROGRAMS = {
    "Sequel": (
        "1.rb",
        "Sequel.migration do\n up { alter_table(:a) { drop_column :b } }\n down { drop_table :c }\nend",
        "drops a.b",
    ),
    "Knex": (
        "1.js",
        "exports.up = k => k.schema.alterTable('a', t => { t.dropColumns('b', 'c'); t.renameColumn('d', 'e') })"
        ".dropTableIfExists('f')\nexports.down = function (k) { return k.schema.dropTable('g') }",
        "drops a.b, drops a.c, renames a.d, drops f",
    ),
    "Knex with chained tables": (
        "1.js",
        "exports.up = k => k.schema.table('a', t => t.dropColumn('b')).table('c', t => t.dropColumn('d'))",
        "drops a.b, drops c.d",
    ),
    "Sequelize": (
        "1.js",
        "module.exports = { async up(q) { for (const c of ['b', 'c']) await q.removeColumn('a', c, { transaction }) },"
        " down: async q => q.dropTable('d') }",
        "drops a.b, drops a.c",
    ),
    "TypeORM": (
        "1.ts",
        'class A { async up(q: Q) { await q.query(`ALTER TABLE "a" DROP COLUMN "b"`); await q.dropColumn("c", "d") }'
        ' async down(q: Q) { await q.query(`DROP TABLE "e"`) } }',
        "drops a.b, drops c.d",
    ),
    "Kysely": (
        "1.ts",
        "export async function up(db) { await db.schema.alterTable('a').dropColumn('b').execute();"
        " await sql`DROP TABLE c`.execute(db) }",
        "drops a.b, drops c",
    ),
    "Laravel": (
        "1.php",
        "<?php return new class extends Migration { function up() { Schema::dropIfExists('c');"
        " Schema::table('a', function (Blueprint $t) { $t->dropColumn(['b', 'd']); $t->dropIndex('i'); }); }"
        " function down() { Schema::drop('e'); } };",
        "drops c, drops a.b, drops a.d",
    ),
    "Doctrine": (
        "Version1.php",
        "<?php class A { function up($s) { $this->addSql(<<<'SQL'\n -- Old.\n DROP TABLE a\n SQL); } }",
        "drops a",
    ),
    "Phinx": (
        "1.php",
        "<?php class A { function up() { $t = $this->table('a'); $t->removeColumn('b')->save();"
        " $this->table('c')->drop()->save(); } }",
        "drops a.b, drops c",
    ),
    "Entity Framework": (
        "1_A.cs",
        'class A { void Up(MigrationBuilder m) { m.DropColumn(name: "b", table: "a");'
        ' m.AlterColumn<int>(name: "c", table: "a", type: "int", oldType: "int");'
        ' m.AlterColumn<long>(name: "d", table: "a", type: "bigint", oldType: "int"); }'
        ' void Down(MigrationBuilder m) { m.DropTable(name: "e"); } }',
        "drops a.b, retypes a.d",
    ),
    "Go": (
        "v1.go",
        'package m\nfunc upTrim(tx T) { tx.ExecContext(ctx, `DROP TABLE a`); base.DropTableColumns(s, "b", "c") }\n'
        'func downTrim(tx T) { tx.Exec("DROP TABLE d") }\n',
        "drops a, drops b.c",
    ),
    "Flyway in Java": (
        "V1__a.java",
        'class A { void migrate(C c) { s.execute("DROP TABLE " + "a"); } }',
        "drops a",
    ),
    "Liquibase in XML": (
        "a.xml",
        '<databaseChangeLog><changeSet><dropColumn tableName="a"><column name="b"/></dropColumn>'
        '<sql>DROP TABLE c</sql><rollback><dropTable tableName="d"/></rollback></changeSet></databaseChangeLog>',
        "drops a.b, drops c",
    ),
    "Liquibase in YAML": (
        "a.yaml",
        "databaseChangeLog:\n- changeSet:\n    changes:\n    - renameColumn: {tableName: a, oldColumnName: b}\n"
        "    - sql: {sql: DROP TABLE c}\n    rollback:\n    - dropTable: {tableName: d}\n",
        "renames a.b, drops c",
    ),
    "a framework's own source": ("autodetector.py", "operations.RemoveField(model_name, name)", ""),
}


@pytest.mark.parametrize("body", RAILS)
def test_rails_migration_has_the_expected_effects(body):
    source = f"class A < ActiveRecord::Migration[8.0]\ndef change\n{body}\nend\nend\n"
    assert summarize_migration("db/post_migrate/1_a.rb", source) == RAILS[body]


@pytest.mark.parametrize("source", PYTHON)
def test_python_migration_reports_only_destructive_operations(source):
    assert summarize_migration("migrations/1_a.py", source) == PYTHON[source]


@pytest.mark.parametrize("framework", PROGRAMS)
def test_migration_of_another_framework_has_the_expected_effects(framework):
    name, source, expected = PROGRAMS[framework]
    assert summarize_migration(f"migrations/{name}", source) == expected
