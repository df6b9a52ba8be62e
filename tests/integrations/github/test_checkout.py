"""With any kind of checkout, `jitrisk github` ranks as a full clone does, using the target branch's settings."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from integrations.github.fake import REPOSITORY, TOKEN, FakeGitHub, Fault, encode_git_credentials
from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE, read_job_result, strip_range_names
from support import PROJECT_ROOT, generate_source, index_files_by_path, require_git_version

SMALL_WINDOW_CONFIG = "window: 100\nhorizon: 10\n"


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("ref", "options"),
    [
        ("refs/pull/7/merge", ["--depth=1"]),
        ("refs/pull/7/head", ["--depth=1"]),
        ("refs/heads/main", ["--depth=1"]),
        ("refs/pull/7/merge", ["--depth=1", "--filter=blob:none"]),
        ("refs/pull/7/merge", ["--filter=tree:0"]),
    ],
    ids=["default", "head", "target", "shallow-blobless", "treeless"],
)
def test_ranking_matches_full_clone_for_each_checkout_type(scenario, ref, options):
    origin = scenario.origin
    origin.commit("Configure", {".jitrisk.yml": SMALL_WINDOW_CONFIG})
    stale_base = scenario.push({"src/m0.py": RISKY_CODE}).github.pull_request["base"]
    origin.append("src/m5.py", RISKY_CODE, "Someone else's work")
    origin.run_git("switch", "-q", "topic")
    origin.merge("main")
    scenario.push({"src/m1.py": LOW_RISK_CODE}, base=stale_base)
    origin.append("src/m6.py", RISKY_CODE, "Another unrelated change")
    scenario.update_merge_ref()

    checkout = scenario.create_checkout(ref, options)
    files_before = read_all_files(checkout.path)
    report = scenario.run(checkout=checkout).report
    assert index_files_by_path(report).keys() == {"src/m0.py", "src/m1.py"}
    assert strip_range_names(report) == strip_range_names(origin.rank("main...topic"))
    assert read_all_files(checkout.path) == files_before


def test_pull_request_cannot_change_settings_or_execute_code(scenario, tmp_path):
    scenario.origin.commit("Configure", {"ci/risk.yml": "critical: [src/m3.py]\n"})
    sentinel_script = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    settings = {"ci/risk.yml": "ignore: [src]\n", ".gitattributes": "src/** linguist-generated -diff\n"}
    settings[".mailmap"] = "".join(f"One <one@example.com> <{name}@example.com>\n" for name in ("bob", "cy"))
    sentinel_files = dict.fromkeys(
        ["numpy.py", "git.py", "sitecustomize.py", "jitrisk/__init__.py"], sentinel_script
    )
    checkout = scenario.push(
        {"src/m0.py": RISKY_CODE, "src/m3.py": LOW_RISK_CODE} | settings | sentinel_files
    ).create_checkout()

    environment = scenario.build_environment(checkout)
    locate_output = subprocess.check_output(
        [sys.executable, PROJECT_ROOT / "action/launch.py", "locate"], env=os.environ | environment, text=True
    )
    os.symlink(os.path.dirname(pytest.__path__[0]), locate_output.splitlines()[0].removeprefix("path="))
    step_environment = {
        "JITRISK_READY": "true",
        "JITRISK_PYTHON": sys.executable,
        "INPUT_CONFIG": "ci/risk.yml",
    }
    result = subprocess.run(
        ["bash", PROJECT_ROOT / "action/rank.sh"],
        cwd=checkout.path,
        env=os.environ | environment | step_environment | {"PYTHONPATH": "."},
        capture_output=True,
        text=True,
        check=True,
    )
    first, second, *_ = read_job_result(result, environment).report["files"]
    assert (first["path"], first["critical"]) == ("src/m3.py", True)
    assert (second["path"], second["level"], second["added"]) == ("src/m0.py", "high", 150)
    assert second["metrics"]["ndev"] == 3
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("options", [(), ("--config=./ci/risk.yml",)])
def test_symlinked_settings_file_is_loaded(scenario, options):
    (scenario.origin.path / ".jitrisk.yml").symlink_to("ci/risk.yml")
    scenario.origin.commit("Configure", {"ci/risk.yml": "critical: m3.py\n"})
    assert scenario.push({"src/m3.py": LOW_RISK_CODE}).run(*options).report["files"][0]["critical"]


def test_config_path_missing_from_base_produces_warning(scenario):
    result = scenario.push({"src/m0.py": RISKY_CODE, "risk.yml": "ignore: [src]\n"}).run("--config=risk.yml")
    assert "has no risk.yml" in result.summary and result.outputs["level"] == "high"


@pytest.mark.parametrize("persisted", [False, True])
def test_private_repository_is_fetched_without_leaking_token(scenario, github, persisted):
    scenario.remote_url = f"{github.url}/{REPOSITORY}"
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_checkout()
    if persisted:
        checkout.run_git(
            "config", f"http.{github.url}/.extraheader", f"AUTHORIZATION: basic {encode_git_credentials()}"
        )
    result = scenario.run(checkout=checkout)
    assert result.outputs["level"] == "high" and result.report["warnings"] == []
    assert encode_git_credentials() not in result.log
    if not persisted:
        temp_file_contents = b"".join(
            path.read_bytes() for path in scenario.temp_directory.glob("tmp*/**/*") if path.is_file()
        )
        assert (
            TOKEN.encode() not in temp_file_contents
            and encode_git_credentials().encode() not in temp_file_contents
        )


@pytest.mark.parametrize("redirected", [False, True])
def test_git_does_not_send_token_to_another_host(scenario, github, redirected):
    with FakeGitHub() as other_host:
        scenario.remote_url = f"{(github if redirected else other_host).url}/{REPOSITORY}"
        redirect_url = f"{other_host.url}/{REPOSITORY}/info/refs?service=git-upload-pack"
        github.faults = [Fault("git", 301, {"Location": redirect_url})]
        result = scenario.push({"src/m0.py": RISKY_CODE}).run()
        assert other_host.git_calls == ([] if redirected else [[]])
    assert "could not fetch history" in result.list_workflow_commands("warning")[0]


def test_unreachable_remote_ranks_available_history_and_fails_gate(scenario):
    scenario.remote_url = str(scenario.temp_directory / "missing")
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_checkout(options=["--depth=20"])
    result = scenario.run(checkout=checkout)
    assert "src/m0.py" in result.summary and "fetch-depth: 0" in result.summary
    scenario.run("--fail-on=high", checkout=checkout, status=2)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="chown to another user requires root")
def test_checkout_owned_by_another_user_is_ranked(scenario):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_checkout()
    environment = scenario.build_environment(checkout)
    for path in (checkout.path, checkout.path / ".git"):
        shutil.chown(path, 4321)
    assert (
        read_job_result(checkout.run_jitrisk("github", env=environment), environment).outputs["level"]
        == "high"
    )
    require_git_version((2, 36), "check of ownership")
    assert "dubious ownership" in checkout.run_jitrisk("rank", status=2).stderr


def test_missing_checkout_produces_warning(scenario, tmp_path):
    (tmp_path / "empty").mkdir()
    result = scenario.push({"src/m0.py": RISKY_CODE}).run(env={"GITHUB_WORKSPACE": str(tmp_path / "empty")})
    assert "actions/checkout" in result.list_workflow_commands("warning")[0]


def test_first_pull_request_of_repository_matches_full_clone(scenario):
    scenario.origin.run_git("reset", "-q", "--hard", "main~149")
    result = scenario.push({"src/m0.py": RISKY_CODE}).run()
    assert strip_range_names(result.report) == strip_range_names(scenario.origin.rank("main...topic"))


def test_mailmap_in_pull_request_does_not_affect_window(scenario):
    all_bots_mailmap = "".join(
        f"x[bot] <x@example.com> <{author}@example.com>\n" for author in ("ann", "bob", "cy")
    )
    report = scenario.push({"src/m0.py": RISKY_CODE, ".mailmap": all_bots_mailmap}).run().report
    assert index_files_by_path(report)["src/m0.py"]["level"] == "high"


def test_missing_git_fails_step_only_with_gate(scenario):
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_checkout()
    env = {"PATH": str(scenario.temp_directory / "missing")}
    assert (
        "git is not on PATH" in scenario.run(checkout=checkout, env=env).list_workflow_commands("warning")[0]
    )
    scenario.run("--fail-on=high", checkout=checkout, env=env, status=2)


@pytest.mark.parametrize("setting", [None, "uploadpack.allowFilter", "uploadpackfilter.tree.allow"])
def test_history_is_fetched_in_few_requests_with_any_server_filter_support(scenario, tmp_path, setting):
    origin = scenario.origin
    for number in range(20):
        deletions = {f"src/moved{number - 1}.py": None} if number else {}
        files = {
            f"src/moved{number}.py": generate_source(40 + number, "moved"),
            ".gitattributes": f"x{number} linguist-vendored",
        }
        origin.commit("Fix and move", deletions | files)
    scenario.push({"src/moved19.py": RISKY_CODE, "src/m0.py": RISKY_CODE})
    if setting:
        origin.run_git("config", setting, "false")
    report = scenario.run(env={"GIT_TRACE": str(tmp_path / "trace")}).report
    assert strip_range_names(report) == strip_range_names(origin.rank("main...topic"))
    assert 0 < len(re.findall(r"built-in: git upload-pack", (tmp_path / "trace").read_text())) < 15


def test_fetch_failure_during_ranking_fails_gate(scenario, github):
    scenario.remote_url = f"{github.url}/{REPOSITORY}"
    checkout = scenario.push({"src/m3.py": LOW_RISK_CODE}).create_checkout()
    scenario.run("--fail-on=high", checkout=checkout)
    original_handler, max_git_calls = github.handle_git_request, len(github.git_calls) * 2 - 3
    github.handle_git_request = lambda *request: (
        original_handler(*request) if len(github.git_calls) < max_git_calls else (500, {}, b"")
    )
    assert "could not fetch history" in scenario.run("--fail-on=high", checkout=checkout, status=2).summary


def test_credentials_from_conditional_include_are_used(scenario, github, tmp_path):
    scenario.remote_url = f"{github.url}/{REPOSITORY}"
    checkout = scenario.push({"src/m0.py": RISKY_CODE}).create_checkout()
    header = (f"http.{github.url}/.extraheader", f"AUTHORIZATION: basic {encode_git_credentials()}")
    checkout.run_git("config", "--file", tmp_path / "credentials", *header)
    checkout.run_git("config", f"includeIf.gitdir:{checkout.path}/.git.path", tmp_path / "credentials")
    assert scenario.run(checkout=checkout, env={"GITHUB_TOKEN": ""}).report["warnings"] == []
