"""Runs action.yml with act."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from integrations.github.fake import REPOSITORY, TOKEN
from integrations.github.runs import RISKY_CODE
from reviewer.conftest import endpoint  # noqa: F401
from support import BIN_DIRECTORY, PROJECT_ROOT

ACTION_STUBS = {
    "actions/cache/restore": """
        if [ -d "$STUB_CACHE/${{ inputs.key }}" ]; then
          cp -a "$STUB_CACHE/${{ inputs.key }}" "${{ inputs.path }}" && echo cache-hit=true >> "$GITHUB_OUTPUT"
        fi""",
    "actions/cache/save": 'cp -a "${{ inputs.path }}" "$STUB_CACHE/${{ inputs.key }}"',
    "actions/setup-python": f'echo "python-path={BIN_DIRECTORY / "python"}" >> "$GITHUB_OUTPUT"',
}


@pytest.fixture
def run_action(scenario, tools_directory, tmp_path):
    """A function that runs the Action in a job. The actions it uses are stubbed, because github.com is unreachable."""
    action_directory, cache_directory = tmp_path / "jitrisk", tmp_path / "cache"
    cache_directory.mkdir()
    for name in ("action", "src"):
        shutil.copytree(PROJECT_ROOT / name, action_directory / name)
    shutil.copy(PROJECT_ROOT / "action.yml", action_directory)
    local_repositories = {"OWNER/jitrisk@main": action_directory}
    for step in yaml.safe_load((PROJECT_ROOT / "action.yml").read_text())["runs"]["steps"]:
        if "uses" in step:
            name, ref = step["uses"].split("@")
            outputs = {
                key: {"value": f"${{{{ steps.stub.outputs.{key} }}}}"} for key in ("cache-hit", "python-path")
            }
            runs = {
                "using": "composite",
                "steps": [{"id": "stub", "shell": "bash", "run": ACTION_STUBS[name]}],
            }
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
            metadata = {"inputs": {key: {} for key in step["with"]}, "outputs": outputs, "runs": runs}
            (tmp_path / name / "action.yml").write_text(json.dumps(metadata))
            repository = "/".join(name.split("/")[:2])
            local_repositories[f"{repository}@{ref}"] = tmp_path / repository

    def run_action(inputs=None, wheels=tools_directory / "base/wheels", path=os.environ["PATH"]):
        checkout = scenario.create_checkout()
        print_state_command = 'echo "$PATH $(command -v python3) $(git status --porcelain)"'
        outputs = "level=${{ steps.risk.outputs.level }} flagged=${{ steps.risk.outputs.flagged }}"
        steps = [
            {"run": f'cp -a "{checkout.path}/." . && {print_state_command} > "{tmp_path}/before"'},
            {"id": "risk", "uses": "OWNER/jitrisk@main", "with": inputs or {}},
            {"run": f'echo "{outputs}" && {print_state_command} | cmp - "{tmp_path}/before"'},
            {"if": "steps.risk.outputs.report", "run": "grep -c schema '${{ steps.risk.outputs.report }}'"},
        ]
        workflow = {"on": "pull_request", "jobs": {"rank": {"runs-on": "ubuntu-latest", "steps": steps}}}
        (tmp_path / "workflow.yml").write_text(json.dumps(workflow))
        (tmp_path / "event.json").write_text(json.dumps(scenario.build_event()))
        environment = {
            "GITHUB_API_URL": scenario.github.api_url,
            "GITHUB_SERVER_URL": scenario.github.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": wheels,
            "STUB_CACHE": cache_directory,
        }
        return subprocess.run(
            [
                *(
                    shutil.which("act"),
                    "pull_request",
                    "-W",
                    tmp_path / "workflow.yml",
                    "-e",
                    tmp_path / "event.json",
                ),
                *("-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server"),
                *("--container-daemon-socket", "-", "-s", f"GITHUB_TOKEN={TOKEN}"),
                *(f"--env={name}={value}" for name, value in environment.items()),
                *(f"--local-repository={name}={directory}" for name, directory in local_repositories.items()),
            ],
            cwd=checkout.path,
            env=os.environ
            | {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": "unix:///UNUSED", "PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return run_action


def test_action_installs_packages_then_reuses_cache(scenario, run_action, tmp_path):
    sentinel_script = f"open('{tmp_path}/ran', 'w')\n"
    scenario.push(
        {
            "src/m0.py": RISKY_CODE,
            "numpy.py": sentinel_script,
            "pip.py": sentinel_script,
            "sitecustomize.py": sentinel_script,
        }
    )
    cold_result = run_action()
    assert cold_result.returncode == 0, cold_result.stdout
    assert "level=high flagged=1" in cold_result.stdout
    [packages] = (tmp_path / "cache").iterdir()
    assert (packages / "numpy").exists() and not (packages / "pandas").exists()

    scenario.push({"src/m1.py": RISKY_CODE})
    cached_result = run_action({"label": "needs care; $(really)", "fail-on": "high"}, wheels=tmp_path)
    assert cached_result.returncode == 1 and "jitrisk:reviewed" in cached_result.stdout, cached_result.stdout
    [comment] = scenario.github.comments
    assert "src/m1.py" in comment["body"]
    assert scenario.github.labels == ["needs care; $(really)"]
    assert not (tmp_path / "ran").exists()


def test_action_installs_the_sdk_only_for_a_review(scenario, run_action, endpoint):  # noqa: F811
    scenario.push({"src/m0.py": RISKY_CODE})
    inputs = {"reviewer-url": endpoint.url, "reviewer-model": "tiny", "reviewer-key": "test-key"}
    plain_result = run_action(inputs)
    assert "level=high" in plain_result.stdout and "SDK" not in plain_result.stdout, plain_result.stdout
    for _ in range(2):
        result = run_action(inputs | {"review": "true"})
        assert "A model read 150 of 150" in scenario.github.comments[0]["body"], result.stdout
    [request] = endpoint.requests
    assert request["headers"]["Authorization"] == "Bearer test-key"


def test_action_uses_setup_python_if_runner_has_no_suitable_python(scenario, run_action, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("python", "python3", "python3.15"):
        (tmp_path / "bin" / name).symlink_to(shutil.which("false"))
    scenario.push({"src/m0.py": RISKY_CODE})
    result = run_action(path=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert "Success - Main Get Python" in result.stdout and "level=high" in result.stdout, result.stdout


@pytest.mark.parametrize(("inputs", "status"), [({}, 0), ({"fail-on": "high"}, 1)])
def test_failed_install_fails_job_only_with_gate(scenario, run_action, tmp_path, inputs, status):
    scenario.push({"src/m0.py": RISKY_CODE})
    result = run_action(inputs, wheels=tmp_path)
    assert result.returncode == status and "could not be installed" in result.stdout, result.stdout
    assert list((tmp_path / "cache").iterdir()) == []
