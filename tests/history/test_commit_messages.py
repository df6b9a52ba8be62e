"""Classification of commits as fixes or as bot commits."""

import pytest

from jitrisk.history.commit_messages import is_bot, is_fix

FIX_MESSAGES = [
    "Fix the overflow",
    "fix(parser): handle empty input",
    "url: fixed a memory leak",
    "Bugfix for #12",
    'Revert "Add retries"',
    'Handle short reads\n\nFixes: 0123456789ab ("Add reads")',
    "Handle short reads\n\nFixes #123",
    "Fix comment parsing",
    "Fix pointer dereference",
    "Fix size calculation",
    "Fix XSS in comments",
    "Avoid a crash on exit",
    "🐛 Handle an empty cart",
    ":ambulance: Handle an empty cart",
    "カートのbugを直す",
    "修复购物车为空",
    "cart: revert the new rounding",
    'Revert "feat: add coupons"',
    "fix(build): keep the order of chunks",
    "fix: show a warning when the port is taken",
    "Fix a hang in tests of the network",
    "Add a missing check\n\nFixes #12",
]
NON_FIX_MESSAGES = [
    "Add a prefix option",
    "Remove debug output",
    "Add a fixture",
    "fix typo",
    "Fix a typo in the parser",
    "fix lint",
    "Add a regression test",
    "Convert the fields to fixed types",
    "Fix the @return tags in the Javadoc",
    "Fix lint errors",
    "fix(docs): wrong link",
    "docs: fix the example",
    "feat: add export\n\nFixes #12",
    "Use fixed-width integers",
    "fixup! Add retries",
    "Add retries\n\nWe may fix the rest later.",
    "",
    "fix(deps): update all non-major dependencies (#7)",
    "fix: bump left-pad from 1.0 to 1.1",
    "fix mypy findings",
    "[ruff] Fix redefined argument",
    "tunnel: fix clang warning",
    "Add an export (fixes #12)",
    'Revert "docs: explain coupons"',
    'Revert "Revert "Add coupons""',
    "✨ Add a list of bugs",
    "修复错别字",
    "Ajoute un préfix",
]


@pytest.mark.parametrize("message", FIX_MESSAGES + NON_FIX_MESSAGES)
def test_fixes_are_detected_by_keywords_and_conventions(message):
    assert is_fix(message) == (message in FIX_MESSAGES)


@pytest.mark.parametrize(
    "prefix",
    ["Merged PR 7: ", "Pull request #7: ", "[SHOP-12] ", "SHOP-12 ", "gh-12: ", "🚀 ", ":zap: ", "[2.x] "],
)
def test_subject_prefix_does_not_affect_fix_detection(prefix):
    assert [
        message for message in FIX_MESSAGES + NON_FIX_MESSAGES if is_fix(prefix + message)
    ] == FIX_MESSAGES


def test_fix_must_change_production_file(repo):
    files = {"a.py": "a\n", "package.json": "{}\n", "yarn.lock": "a\n", "tests/a.py": "a\n", "a.md": "a\n"}
    repo.commit("Start", files)
    for author, paths, expected in [
        ("ann", ["package.json"], True),
        ("ann", ["package.json", "yarn.lock"], False),
        ("ann", ["tests/a.py", "a.md"], False),
        ("updater[bot]", ["package.json"], False),
        ("agent[bot]", ["a.py"], True),
    ]:
        repo.commit("Fix the export", {path: repo.read(path) + "b\n" for path in paths}, author=author)
        assert repo.rank("--by", "commit")["commits"][0]["metrics"]["fix"] == expected, paths


def test_fix_pattern_replaces_built_in_rules():
    assert is_fix("Tidy\n\nDefect: 7", r"^defect: \d+")
    assert not is_fix("Fix it", r"^defect: \d+")


def test_bots_are_detected_by_whole_word():
    assert is_bot("dependabot[bot]", "1+dependabot[bot]@example.com")
    assert is_bot("Release Bot", "release@example.com")
    assert not is_bot("Abbot", "talbot@example.com")


def test_brackets_in_bot_pattern_match_literally():
    assert is_bot("Sync[ci]", "s@example.com", ["sync[ci]"])
