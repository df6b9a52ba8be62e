"""The reason for a risky file that usually changes with a test, in a change that edits none."""

import pytest

import jitrisk
from support import generate_source

REASON = "a test changed with it in 6 of its last 7 commits, but no test changed here"
RISKY_CODE = generate_source(60, "risky", branchy=True)


@pytest.fixture(scope="session")
def template(history_template, tmp_path_factory):
    """A repository in which `src/pay.py` and `src/pay.rs` each change with a different test each time."""
    repo = history_template.copy(tmp_path_factory.mktemp("missing_tests") / "repo")
    for extension in ("py", "rs"):
        path = f"src/pay.{extension}"
        repo.commit(files={path: "start();\n"})
        for step in range(6):
            repo.write({f"tests/test_{extension}_{step}.py": f"def test_{extension}_{step}(): ...\n"})
            repo.append(path, f"step({step});\n")
    return repo


@pytest.fixture
def pay_repo(template, tmp_path):
    return template.copy(tmp_path / "repo")


def get_file(repo, path="src/pay.py", **options):
    return next(file for file in jitrisk.rank(repo.path, tests=0, **options).files if file.path == path)


def test_high_file_without_its_usual_test_change_gets_the_reason(pay_repo):
    pay_repo.append("src/pay.py", RISKY_CODE)
    file = get_file(pay_repo)
    assert (file.level, file.reasons) == ("high", (REASON,))
    assert REASON in pay_repo.run_jitrisk().stdout


def test_medium_file_that_nearly_always_changes_with_a_test_gets_the_reason(pay_repo):
    pay_repo.write({".jitrisk.yml": "levels: {high: 100, medium: 10}\n"})
    pay_repo.append("src/pay.py", generate_source(6, "extra"))
    file = get_file(pay_repo)
    assert (file.level, file.reasons) == ("medium", (REASON,))


def test_low_file_gets_no_reason(pay_repo):
    pay_repo.append("src/pay.py", "limit = 1\n")
    file = get_file(pay_repo)
    assert (file.level, file.reasons) == ("low", ())


def test_file_without_a_history_of_test_changes_gets_no_reason(pay_repo):
    pay_repo.append("src/m1.py", RISKY_CODE)
    file = get_file(pay_repo, "src/m1.py")
    assert file.level == "high"
    assert not any("test" in reason for reason in file.reasons)


@pytest.mark.parametrize("paths", [[], ["src"]])
def test_any_test_change_removes_the_reason_even_outside_the_path_filter(pay_repo, paths):
    pay_repo.write({"tests/cases/pay.json": "{}\n"})
    pay_repo.append("src/pay.py", RISKY_CODE)
    assert get_file(pay_repo, paths=paths).reasons == ()


def test_rust_file_gets_the_reason_only_without_inline_tests(pay_repo):
    code = "fn pay() {\n" + "".join(f"    if a{index} > 1 {{ b{index}(); }}\n" for index in range(60)) + "}\n"
    pay_repo.write({"src/pay.rs": code})
    assert get_file(pay_repo, "src/pay.rs", worktree=True).reasons == (REASON,)
    pay_repo.write({"src/pay.rs": code + "#[test]\nfn pays() { pay(); }\n"})
    assert get_file(pay_repo, "src/pay.rs", worktree=True).reasons == ()
