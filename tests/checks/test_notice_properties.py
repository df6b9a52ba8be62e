"""Property tests of the checks on generated and corrupted files, since a change can contain any text."""

import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzing import corrupt_text
from jitrisk.checks import dependency, migration, settings, tests, workflow
from jitrisk.checks.records import ChangedText, CheckContext
from jitrisk.diff.file_diffs import FileDiff
from jitrisk.diff.reader import FileChange
from jitrisk.git.repo import Repo

WORKFLOW = """on:
  push: {branches: [main]}
  pull_request_target:
permissions: &granted
  contents: write
jobs:
  test:
    permissions: *granted
    secrets: inherit
    steps:
      - run: deploy ${{ secrets.KEY }}
      - uses: owner/jitrisk@main
        with: {fail-on: high}
"""
# For each path, its check and a valid text that gives at least one notice.
SAMPLES = {
    "package.json": (
        dependency,
        '{"dependencies": {"a": "^1.0",\n"b": "github:o/b#v1"},\n"overrides": {"c": "npm:d@1"}}\n',
    ),
    ".npmrc": (dependency, '@team:registry = "https://packages.example.com/npm"\n'),
    "composer.json": (
        dependency,
        '{"require": {"a/b": "^1"},\n"repositories": [{"type": "vcs", "url": "https://example.com/b"}]}\n',
    ),
    "pyproject.toml": (
        dependency,
        '[project]\nname = "own"\ndependencies = ["a[x]>=1", "b @ https://example.com/b.zip"]\n'
        '[tool.uv.sources]\nc = {git = "https://example.com/c"}\n[[tool.uv.index]]\nurl = "https://example.com"\n',
    ),
    "Pipfile": (
        dependency,
        '[[source]]\nurl = "https://example.com"\n[packages]\na = "*"\nb = {path = "."}\n',
    ),
    "requirements.txt": (
        dependency,
        "-i https://example.com\na==1 # why\n-e git+https://example.com/b.git#egg=b\n",
    ),
    "setup.py": (dependency, 'needs = ["a>1"]\nsetup(install_requires=needs, extras_require={"x": ["b"]})\n'),
    "setup.cfg": (dependency, "[options]\ninstall_requires =\n  a>1\n[options.extras_require]\nx = b\n"),
    "Cargo.toml": (
        dependency,
        '[dependencies]\na = "1"\nb = {package = "c", git = "https://example.com/c"}\n',
    ),
    "go.mod": (
        dependency,
        "module m\nrequire (\n\texample.com/a/v2 v2.0.0\n)\nreplace example.com/b => example.com/c v1.0.0\n",
    ),
    "pom.xml": (
        dependency,
        '<?xml version="1.0" encoding="UTF-8"?>\n<project><dependencies>\n'
        "<dependency><groupId>g</groupId><artifactId>a</artifactId></dependency>\n</dependencies></project>\n",
    ),
    "build.gradle": (dependency, "maven { url 'https://example.com' }\n/* old */\nimplementation 'g:a:1'\n"),
    "libs.versions.toml": (dependency, '[libraries]\na = "g:a:1"\nb = {group = "g", name = "b"}\n'),
    "app.csproj": (dependency, '<Project>\n<PackageReference Include="A" Version="1" />\n</Project>\n'),
    "Gemfile": (
        dependency,
        'source "https://example.com"\ngroup :test do\n  gem "a", git: "https://example.com/a"\nend\n',
    ),
    "vcpkg.json": (dependency, '{"dependencies": ["a",\n{"name": "b"}]}\n'),
    "conanfile.txt": (dependency, "[requires]\na/1.0\n"),
    "conanfile.py": (
        dependency,
        'class C:\n    requires = "a/1.0"\n    def f(self):\n        self.requires("b/2")\n',
    ),
    "CMakeLists.txt": (
        dependency,
        "find_package(A)\nFetchContent_Declare(b GIT_REPOSITORY https://example.com/b)\n",
    ),
    ".gitmodules": (dependency, '[submodule "a"]\n\tpath = a\n\turl = https://example.com/a.git\n'),
    ".github/workflows/ci.yml": (workflow, WORKFLOW),
    ".jitrisk.yml": (settings, "ignore:\n  - legacy/\nlevels: {high: 95}\n"),
    ".gitattributes": (settings, "*.js linguist-generated=true\n"),
    "db/trim.sql": (
        migration,
        "DROP TABLE IF EXISTS a, `b`; -- why\n"
        "ALTER TABLE \"c\" DROP COLUMN d,\n  CHANGE e f int;\nSELECT 'x'; /* y */\n",
    ),
    "shop/migrations/0002_trim.py": (
        migration,
        'class Migration:\n    operations = [\n        RemoveField("order", "total"),\n'
        '        AlterField("order", "note", models.TextField()),\n'
        '        RunSQL("DROP TABLE a;\\nDROP TABLE b;"),\n    ]\n',
    ),
    "alembic/versions/1_trim.py": (
        migration,
        'def upgrade():\n    with op.batch_alter_table("a") as batch:\n        batch.drop_column("b")\n'
        '    op.alter_column("a", "c", type_=Text)\n',
    ),
    "db/migrate/1_trim.rb": (
        migration,
        "def up\n  change_table :a do |t|\n    t.remove :b\n  end\n  execute <<~SQL\n    DROP TABLE c\n  SQL\nend\n",
    ),
    "tests/test_a.py": (tests, '@pytest.mark.skip("é")\ndef test_a():\n    pass\n'),
    "a.test.js": (tests, "describe.only('a', () => {\n  it.skip('é', () => {})\n})\n"),
}


@pytest.fixture(scope="module")
def run_check(history_template):
    """A function that runs the check for a path of `SAMPLES` on an old and a new text, and returns its notices."""

    def list_notices(path, old_text, new_text):
        old_path, old_blob = (path, "a") if old_text else (None, None)
        file = FileChange(path, old_path, old_blob, "b", FileDiff(), None)
        check_module, _ = SAMPLES[path]
        return list(check_module.find_notices([ChangedText(file, old_text, new_text)], context))

    with Repo(history_template.path) as repo:
        context = CheckContext(repo, history_template.run_git("rev-parse", "HEAD"), None)
        yield list_notices


@pytest.mark.parametrize("path", SAMPLES)
def test_each_sample_gives_a_notice(run_check, path):
    assert run_check(path, "", SAMPLES[path][1])


@given(st.integers(0, 2**32))
def test_notice_lines_are_within_a_corrupted_file(run_check, seed):
    rng = random.Random(seed)
    for path, (_, text) in SAMPLES.items():
        old_text, new_text = rng.choice(["", corrupt_text(text, rng)]), corrupt_text(text, rng)
        for notice in run_check(path, old_text, new_text):
            assert 1 <= notice.line <= new_text.count("\n") + 1, (path, old_text, new_text)


@given(st.integers(0, 2**32))
def test_unchanged_corrupted_file_gives_no_notice(run_check, seed):
    rng = random.Random(seed)
    for path, (_, text) in SAMPLES.items():
        corrupted_text = corrupt_text(text, rng)
        assert run_check(path, corrupted_text, corrupted_text) == [], (path, corrupted_text)


@pytest.mark.parametrize("seed", range(2))
def test_every_format_reports_corrupted_files_without_error(repo, seed):
    rng = random.Random(seed)
    files = {}
    for path, (_, text) in SAMPLES.items():
        for number in range(8):
            copy_path = path.replace("ci.", f"{number}.") if "workflows" in path else f"p{number}/{path}"
            files[copy_path] = corrupt_text(text, rng)
    repo.commit("Add", files)
    assert {"dependency", "workflow", "migration"} <= {notice["kind"] for notice in repo.rank()["notices"]}
    for format_name in ("terminal", "markdown", "html", "sarif", "codequality"):
        repo.run_jitrisk("--all", "--format", format_name)


identifiers = st.from_regex(r"x[a-z0-9]{1,8}", fullmatch=True)
# Each function builds a manifest that requires every package in `names` at `version`.
MANIFEST_BUILDERS = {
    "package.json": lambda names, version: json.dumps(
        {"dependencies": dict.fromkeys(names, f"^{version}.0")}, indent=1
    ),
    "requirements.txt": lambda names, version: "".join(f"{name}=={version}.0\n" for name in names),
    "Cargo.toml": lambda names, version: (
        "[dependencies]\n" + "".join(f'{name} = "{version}"\n' for name in names)
    ),
    "go.mod": lambda names, version: (
        "require (\n" + "".join(f"\t{name} v1.{version}.0\n" for name in names) + ")\n"
    ),
    "Gemfile": lambda names, version: "".join(f'gem "{name}", "~> {version}"\n' for name in names),
    "conanfile.txt": lambda names, version: (
        "[requires]\n" + "".join(f"{name}/{version}.0\n" for name in names)
    ),
}


@given(st.sampled_from(sorted(MANIFEST_BUILDERS)), st.lists(identifiers, unique=True, min_size=1), st.data())
def test_only_added_dependencies_are_reported_among_upgrades_and_removals(run_check, path, names, data):
    old_names, new_names = (data.draw(st.lists(st.sampled_from(names), unique=True)) for _ in range(2))
    old_text, new_text = MANIFEST_BUILDERS[path](old_names, 1), MANIFEST_BUILDERS[path](new_names, 2)
    notices = run_check(path, old_text, new_text)
    assert sorted(notice.name for notice in notices) == sorted(set(new_names) - set(old_names))
    new_lines = new_text.split("\n")
    assert all(notice.name in re.findall(r"\w+", new_lines[notice.line - 1]) for notice in notices)
