"""Backward compatibility with the hook, config, JSON and comments of version 0.1.0.

The files in `released/` were produced by that version (commit a3074a4). Never regenerate them with a later one.

- `pre-push` is the hook that it installed, with the executable's path replaced by RELEASED_EXECUTABLE_PATH.
- `jitrisk.yml` is a config that it accepted without a warning.
- `rank.json` and `explain.json` are its output for the `topic_repo` fixture, which uses that config.
- `comment.md` and `review.md` are what it posted for a push of RISKY_CODE, with the server's URL replaced.
"""

import json
import shlex

import pytest

from integrations.github.fake import WORKFLOW_USER, FakeGitHub
from integrations.github.runs import RISKY_CODE, GitHubScenario
from integrations.hook.pushes import HookClone, write_executable
from support import BIN_DIRECTORY, PROJECT_ROOT, generate_source, index_files_by_path

RELEASED_EXECUTABLE_PATH = "/opt/jitrisk/bin/jitrisk"
# A user's own pre-push hook. It records its stdin, and exits with $STATUS.
CHAINED_HOOK_SCRIPT = '#!/bin/sh\ncat > .git/refs-seen\nexit "${STATUS:-0}"\n'
JSON_SCALAR_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


def read_released_file(name):
    return (PROJECT_ROOT / "tests/released" / name).read_text("utf-8")


def read_installed_hooks(clone):
    """Return the contents of the files in the hooks directory of `clone` by name, without git's samples."""
    hook_paths = clone.hook_path.parent.iterdir()
    return {path.name: path.read_text() for path in hook_paths if path.suffix != ".sample"}


@pytest.fixture
def clone(repo_with_history, tmp_path):
    """A clone on a branch with a risky commit. Its hook is that of 0.1.0, but runs the current executable."""
    repo_with_history.run_git("clone", "-q", "--bare", repo_with_history.path, tmp_path / "origin.git")
    repo_with_history.run_git("clone", "-q", tmp_path / "origin.git", tmp_path / "clone")
    clone = HookClone(tmp_path / "clone", repo_with_history.now)
    clone.create_branch("topic")
    clone.commit_risky_change()
    clone.write_config("time_limit: 60\n")
    current_executable = shlex.quote(str(BIN_DIRECTORY / "jitrisk"))
    hook_script = read_released_file("pre-push").replace(RELEASED_EXECUTABLE_PATH, current_executable)
    write_executable(clone.hook_path, hook_script)
    return clone


def test_released_hook_ranks_a_push(clone):
    assert "high-risk" in clone.push("origin", "topic")
    assert clone.get_remote_tip("topic") == clone.run_git("rev-parse", "HEAD")


def test_released_hook_stops_a_push_that_fails_the_gate(clone):
    clone.write_config("fail_on: high\ntime_limit: 60\n")
    output = clone.push("origin", "topic", expect_success=False)
    assert "src/m0.py" in output
    assert "push stopped" in output
    assert not clone.get_remote_tip("topic")


def test_released_hook_is_disabled_by_the_skip_variable(clone):
    clone.write_config("fail_on: high\ntime_limit: 60\n")
    assert clone.push("origin", "topic:skipped", env={"JITRISK_SKIP": "1"}) == ""
    clone.run_git("push", "-q", "origin", ":skipped")


@pytest.mark.parametrize("is_upgraded", [False, True], ids=["released", "upgraded"])
def test_chained_hook_runs_first_and_is_restored_by_uninstall(clone, is_upgraded):
    write_executable(clone.hook_path.with_name("pre-push.before-jitrisk"), CHAINED_HOOK_SCRIPT)
    if is_upgraded:
        clone.run_jitrisk("hook", "install")
        assert set(read_installed_hooks(clone)) == {"pre-push", "pre-push.before-jitrisk"}

    assert "src/m0.py" not in clone.push("origin", "topic", env={"STATUS": "3"}, expect_success=False)
    assert "src/m0.py" in clone.push("origin", "topic")
    assert clone.read(".git/refs-seen").startswith(f"refs/heads/topic {clone.run_git('rev-parse', 'HEAD')}")

    clone.run_jitrisk("hook", "uninstall")
    assert read_installed_hooks(clone) == {"pre-push": CHAINED_HOOK_SCRIPT}


def test_released_hook_ranks_a_push_if_its_recorded_executable_is_missing(clone):
    write_executable(clone.hook_path, read_released_file("pre-push"))
    assert "src/m0.py" in clone.push("origin", "topic")


def test_upgrading_the_released_hook_equals_a_fresh_install(clone):
    write_executable(clone.hook_path, read_released_file("pre-push"))
    clone.run_jitrisk("hook", "install")
    upgraded_hooks = read_installed_hooks(clone)
    clone.run_jitrisk("hook", "uninstall")
    assert read_installed_hooks(clone) == {}
    clone.run_jitrisk("hook", "install")
    assert read_installed_hooks(clone) == upgraded_hooks


@pytest.fixture
def topic_repo(repo_with_history):
    """A branch whose ranking depends on every key of the released config, and leaves no JSON list empty."""
    repo = repo_with_history
    for index in range(6):
        co_changed_files = {
            "src/m1.py": repo.read("src/m1.py") + generate_source(2, f"pair{index}"),
            "src/m2.py": repo.read("src/m2.py") + generate_source(2, f"pair{index}"),
            "src/a.py": generate_source(index + 1),
            "src/b.py": generate_source(index + 2, "b"),
        }
        repo.commit("Extend both", co_changed_files)
    repo.append("src/m0.py", "def total(rows):\n    return sum(rows)\n", "Count rows, for BUG-7")

    repo.run_git("switch", "-q", "-c", "topic")
    edited_files = {
        "src/m0.py": repo.read("src/m0.py").replace("sum(rows)", "sum(rows, 1)") + RISKY_CODE,
        "src/a.py": generate_source(40, "a", branchy=True),
        "src/m7.py": repo.read("src/m7.py") + generate_source(1),
        "legacy/old.py": generate_source(9),
        "tests/harness/run.py": generate_source(12, "run"),
        "tests/test_m0.py": generate_source(3),
    }
    repo.commit("Hotfix totals", edited_files, author="dee")
    renamed_files = {
        "src/m3.py": None,
        "src/n3.py": repo.read("src/m3.py") + generate_source(2, "n3"),
        "src/m4.py": None,
        "src/n4.py": repo.read("src/m4.py"),
    }
    repo.commit("Rename two", renamed_files, author="dee")
    repo.write({".jitrisk.yml": read_released_file("jitrisk.yml")})
    return repo


def test_every_released_config_key_keeps_its_meaning(topic_repo):
    result = topic_repo.run_jitrisk("--format=json", status=1)
    report, released_report = json.loads(result.stdout), json.loads(read_released_file("rank.json"))
    assert report["warnings"] == [
        "the `critical` pattern '*.sql' matches no tracked file. Check its spelling, or remove it."
    ]
    assert report["set_aside"] == released_report["set_aside"]
    for key in ("name", "window", "since", "directions"):
        assert report["model"][key] == released_report["model"][key]
    assert report["files"][0]["path"] == "src/m7.py"

    files, released_files = index_files_by_path(report), index_files_by_path(released_report)
    assert files.keys() == released_files.keys()
    for path, released_file in released_files.items():
        file = files[path]
        assert (file["critical"], file["authors"]) == (released_file["critical"], released_file["authors"]), (
            path
        )
        # Exposure and risk were rescaled after 0.1.0, so percentiles may differ. Levels are therefore
        # checked against the thresholds in the config, and not against the released levels.
        expected_metrics = released_file["metrics"]
        del expected_metrics["exposure"]
        assert {name: file["metrics"][name] for name in expected_metrics} == pytest.approx(
            expected_metrics
        ), path
        percentile = file["percentile"]
        expected_level = "high" if percentile >= 0.95 else "medium" if percentile >= 0.05 else "low"
        assert file["level"] == expected_level, path


def test_config_accepts_the_released_default_metrics_as_a_plain_list(topic_repo):
    metric_names = ["fixes", "fix", "share", "hunks", "ld", "lt"]
    topic_repo.write({".jitrisk.yml": f"metrics: [{', '.join(metric_names)}]\n"})
    assert topic_repo.rank()["model"]["directions"] == dict.fromkeys(metric_names, 1)


def infer_schema(value, json_path=""):
    """Return a set of (path, JSON type) pairs for `value`, which is at `json_path`, and all its descendants.

    Every scalar also has the pseudo-type "present". A null has only that, so it is compatible with any scalar.
    """
    if isinstance(value, dict):
        child_schemas = [infer_schema(child, f"{json_path}.{key}") for key, child in value.items()]
        return {(json_path, "object")}.union(*child_schemas)
    if isinstance(value, list):
        child_schemas = [infer_schema(child, f"{json_path}[]") for child in value]
        return {(json_path, "array")}.union(*child_schemas)
    return {(json_path, "present"), (json_path, JSON_SCALAR_TYPES.get(type(value), "present"))}


@pytest.mark.parametrize(
    "arguments", [["rank", "--fail-on=never"], ["explain", "src/m0.py"]], ids=["rank", "explain"]
)
def test_json_keeps_every_key_and_type_of_schema_1(topic_repo, arguments):
    released_output = json.loads(read_released_file(f"{arguments[0]}.json"))
    output = json.loads(topic_repo.run_jitrisk(*arguments, "--format=json").stdout)
    assert output["schema"] == released_output["schema"] == 1
    assert infer_schema(released_output) - infer_schema(output) == set()


@pytest.fixture
def scenario(repo_with_history, tmp_path, monkeypatch):
    with FakeGitHub() as github:
        monkeypatch.setenv("GITHUB_API_URL", github.api_url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield GitHubScenario(repo_with_history, github, tmp_path)


def test_released_comment_and_review_are_not_duplicated(scenario):
    github = scenario.push({"src/m0.py": RISKY_CODE}).github
    released_comment = github.add_comment(read_released_file("comment.md"), WORKFLOW_USER)
    github.reviews.append(({"id": 99, "body": read_released_file("review.md"), "user": WORKFLOW_USER}, []))

    other_risky_code = RISKY_CODE.replace("risky", "other").replace(" > ", " < ")
    result = scenario.push({"src/m1.py": other_risky_code}).run("--review-comments=5")
    assert result.list_workflow_commands() == []
    assert result.outputs["flagged"] == "2"
    assert github.comments == [released_comment]
    assert "src/m1.py" in released_comment["body"]
    # The released review already covers src/m0.py.
    assert [comment["path"] for _, comments in github.reviews for comment in comments] == ["src/m1.py"]

    scenario.run("--review-comments=5")
    assert github.writes == []
