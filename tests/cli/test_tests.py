"""`jitrisk tests`, and the suggested tests in reports."""

import json
import os
import random
import subprocess
import sys

import pytest

import jitrisk
from support import Repo, generate_source, run_jitrisk

TEST_SOURCE = "def test_it():\n    assert True\n"
CO_CHANGE_REASON = "changed with shop/url.py in 4 of its last 4 commits"


@pytest.fixture(scope="session")
def shop_template(tmp_path_factory, isolated_environment):
    """A repository in which `shop/url.py` changes with `tests/test_redirects.py`, and with helpers."""
    repo = Repo.create(tmp_path_factory.mktemp("shop") / "repo")
    modules = {f"shop/{name}.py": generate_source(5, name) for name in ("url", "cart", "tax", "mail")}
    tests = {f"tests/test_{name}.py": TEST_SOURCE for name in ("redirects", "cart", "billing", "tax")}
    helpers = {
        "tests/conftest.py": "",
        "tests/url_helpers.py": "",
        "tests/test_url_settings.py": "DEBUG = True\n",
        "tests/fixtures/test_url.py": "def test_fails():\n    assert False\n",
    }
    web_files = {"web/menu.js": "export const a = 1\n", "web/menu.test.js": "it('opens', () => {})\n"}
    repo.commit("Start", modules | tests | helpers | web_files)
    for step in range(3):
        paths = ["shop/url.py", "tests/test_redirects.py", *helpers]
        repo.commit("Extend", {path: repo.read(path) + f"step = {step}\n" for path in paths})
    repo.append("shop/url.py", "limit = 1\n")
    return repo


@pytest.fixture
def shop(shop_template, tmp_path):
    return shop_template.copy(tmp_path / "shop")


def list_paths(repo, *arguments):
    return repo.run_jitrisk("tests", *arguments).stdout.splitlines()


def get_reasons(repo, revisions=None, **options):
    return {test.path: test.reason for test in jitrisk.rank(repo.path, revisions, tests=100, **options).tests}


def test_pytest_runs_the_co_changed_test_and_no_helper(shop):
    assert list_paths(shop) == ["tests/test_redirects.py"]
    command = f"{sys.executable} -m pytest -q $(jitrisk tests)"
    result = subprocess.run(command, shell=True, cwd=shop.path, capture_output=True, text=True)
    assert result.returncode == 0
    assert "1 passed" in result.stdout


def test_every_report_gives_the_same_reason(shop):
    expected = [{"path": "tests/test_redirects.py", "reason": CO_CHANGE_REASON}]
    assert shop.rank()["tests"] == expected
    assert json.loads(shop.run_jitrisk("tests", "--format", "json", "--no-cache").stdout)["tests"] == expected
    assert list_paths(shop, "--reasons") == [f"tests/test_redirects.py  {CO_CHANGE_REASON}"]
    markdown = shop.run_jitrisk("--format", "markdown").stdout
    assert "- `tests/test_redirects.py`: changed with `shop/url.py` in 4 of its last 4 commits" in markdown


def test_terminal_report_does_not_load_the_suggestions(shop):
    environment = {"PYTHONVERBOSE": "1"}
    assert "suggested_tests" not in shop.run_jitrisk(env=environment).stderr
    assert "suggested_tests" in shop.run_jitrisk("tests", env=environment).stderr


def test_edited_tests_come_first_and_deleted_tests_are_omitted(shop):
    shop.commit(
        files={
            "shop/url.py": generate_source(30),
            "shop/cart.py": generate_source(30, "item"),
            "tests/test_new.py": TEST_SOURCE,
            "tests/test_cart.py": None,
        }
    )
    reasons = get_reasons(shop)
    assert list(reasons) == ["tests/test_new.py", "tests/test_redirects.py"]
    assert reasons["tests/test_new.py"] == "edited in this change"


@pytest.mark.parametrize(("risky_name", "other_name"), [("cart", "tax"), ("tax", "cart")])
def test_test_of_the_riskier_file_comes_first(shop, risky_name, other_name):
    shop.write({f"shop/{risky_name}.py": generate_source(40, branchy=True)})
    shop.append(f"shop/{other_name}.py", "limit = 1\n")
    assert list(get_reasons(shop).items()) == [
        (f"tests/test_{name}.py", f"has a path like shop/{name}.py") for name in (risky_name, other_name)
    ]


def test_test_that_mentions_the_changed_code_is_suggested(shop):
    shop.commit(files={"shop/mail.py": "def send_invoice():\n    return 1\n"})
    shop.append("tests/test_billing.py", "def test_sends():\n    return send_invoice()\n")
    shop.append("tests/test_tax.py", "def test_limit():\n    return MAX_RETRIES\n")
    shop.append("tests/test_cart.py", "def test_keyword():\n    return True\n")
    shop.commit(files={"shop/mail.py": "def send_invoice():\n    return MAX_RETRIES\n"})
    assert get_reasons(shop) == {
        "tests/test_billing.py": "mentions the changed function send_invoice",
        "tests/test_tax.py": "mentions MAX_RETRIES, as a changed line does",
    }


def test_history_follows_a_renamed_test(shop):
    shop.run_git("mv", "tests/test_redirects.py", "tests/test_routing.py")
    shop.commit()
    shop.append("shop/url.py", "limit = 2\n")
    assert get_reasons(shop) == {
        "tests/test_routing.py": "changed with shop/url.py in 4 of its last 5 commits"
    }


def test_deleted_module_and_edited_helper_select_their_tests(shop):
    shop.commit(files={"shop/tax.py": None})
    assert list(get_reasons(shop)) == ["tests/test_tax.py"]
    shop.append("tests/conftest.py", "limit = 1\n")
    assert next(iter(get_reasons(shop))) == "tests/test_redirects.py"


def test_since_and_path_filters_limit_the_suggestions(shop):
    shop.run_git("checkout", "-qb", "topic")
    earlier = shop.append("shop/cart.py", "limit = 1\n")
    shop.append("shop/tax.py", "limit = 1\n")
    assert list(get_reasons(shop, since=earlier)) == ["tests/test_tax.py"]
    assert list(get_reasons(shop, paths=["shop/cart.py"])) == ["tests/test_cart.py"]


def test_uncommitted_test_is_suggested_for_the_work_tree(shop):
    shop.write({"tests/test_new.py": TEST_SOURCE})
    assert list_paths(shop, "--worktree") == ["tests/test_new.py"]


def test_paths_are_relative_to_the_working_directory(shop):
    assert run_jitrisk("tests", cwd=shop.path / "shop").stdout == "../tests/test_redirects.py\n"
    assert run_jitrisk("tests", cwd=shop.path / "tests").stdout == "test_redirects.py\n"


def test_empty_result_is_explained_on_stderr(shop):
    (shop.path / "tests/test_redirects.py").unlink()
    result = shop.run_jitrisk("tests")
    assert result.stdout == ""
    assert "the related tests are not in the work tree" in result.stderr
    shop.commit()
    shop.append("shop/mail.py", "limit = 1\n")
    result = shop.run_jitrisk("tests")
    assert result.stdout == ""
    assert "no test files to suggest: no test file is related" in result.stderr


def test_output_has_one_language_unless_all_are_requested(shop):
    shop.commit(files={"tests/test_new.py": TEST_SOURCE, "web/menu.js": "export const a = 2\n"})
    result = shop.run_jitrisk("tests")
    assert result.stdout == "tests/test_new.py\n"
    assert "--language javascript" in result.stderr
    assert list_paths(shop, "--language", "javascript") == ["web/menu.test.js"]
    assert list_paths(shop, "--language", "all") == ["tests/test_new.py", "web/menu.test.js"]


def test_counts_default_to_ten_for_the_command_and_three_for_reports(shop):
    shop.commit(files={f"tests/test_{index}.py": TEST_SOURCE for index in range(12)})
    assert len(list_paths(shop)) == 10
    assert len(list_paths(shop, "-n", "11")) == 11
    assert len(shop.rank()["tests"]) == len(jitrisk.rank(shop.path).tests) == 3
    assert "invalid count '0'" in shop.run_jitrisk("tests", "-n", "0", status=2).stderr


def test_unusual_names_never_become_options_or_control_sequences(shop):
    unsafe_paths = ["tests/test_a --pdb .py", "tests/test_b\n.py", "tests/test_\x1b[2J.py"]
    shop.commit(files=dict.fromkeys(["-x_test.py", "tests/test_a b.py", *unsafe_paths], TEST_SOURCE))
    result = shop.run_jitrisk("tests")
    assert sorted(result.stdout.splitlines()) == ["./-x_test.py", "tests/test_a b.py"]
    assert result.stderr.count("is omitted") == len(unsafe_paths)
    assert "1 path has a space" in result.stderr
    assert "\x1b" not in result.stderr + shop.run_jitrisk("tests", "--reasons").stdout
    *null_paths, last = shop.run_jitrisk("tests", "-z").stdout.split("\0")
    assert (set(null_paths), last) == ({"./-x_test.py", "tests/test_a b.py", *unsafe_paths}, "")


def test_random_change_gets_the_same_existing_tests_under_any_hash_seed(shop):
    rng = random.Random(0)
    words = ["url", "cart", "tax", "mail", "user", "page"]
    names = ["_".join(rng.sample(words, 2)) for _ in range(12)]
    for _ in range(6):
        files = {
            f"shop/{name}.py": f"{rng.choice(names)} = {rng.random()}\n" for name in rng.sample(names, 3)
        }
        shop.commit(files=files | {f"tests/test_{rng.choice(names)}.py": TEST_SOURCE + rng.choice(names)})
    outputs = {
        shop.run_jitrisk("tests", "--reasons", env={"PYTHONHASHSEED": seed}).stdout
        for seed in ("1", "2", "3")
    }
    (output,) = outputs
    paths = [line.split()[0] for line in output.splitlines()]
    assert len(paths) == len(set(paths)) > 3
    assert all(os.path.isfile(shop.path / path) for path in paths)
