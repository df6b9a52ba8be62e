"""Tests that action.yml, its pinned requirements and its scripts are consistent with the package."""

import os
import re
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from jitrisk.config.gate_precheck import is_gate_configured
from support import BIN_DIRECTORY, PROJECT_ROOT, run_jitrisk


def test_pins_satisfy_all_ranking_dependencies():
    pins = re.findall(r"^(\S+)==(\S+)", (PROJECT_ROOT / "action/requirements.txt").read_text(), re.MULTILINE)
    unpinned = set()
    dependencies = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for requirement in map(Requirement, dependencies):
        versions = [version for name, version in pins if name == canonicalize_name(requirement.name)]
        if not versions or not all(version in requirement.specifier for version in versions):
            unpinned.add(requirement.name)
    assert unpinned == {"pandas", "python-calamine"}, "run action/pin.sh"


def test_openai_sdk_is_pinned_apart_from_the_packages_of_every_run():
    project = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]
    [requirement] = map(Requirement, project["optional-dependencies"]["review"])
    [version] = re.findall(
        r"(?m)^openai==(\S+)", (PROJECT_ROOT / "action/requirements-review.txt").read_text()
    )
    assert version in requirement.specifier, "run action/pin.sh"
    assert "openai" not in (PROJECT_ROOT / "action/requirements.txt").read_text()


def test_every_cli_option_is_forwarded_from_action_input():
    action = yaml.safe_load((PROJECT_ROOT / "action.yml").read_text())
    options = set(re.findall(r"\[--([\w-]+)", run_jitrisk("github", "--help").stdout))
    assert action["inputs"].keys() == options | {"token", "reviewer-key"}
    [rank_step] = [step for step in action["runs"]["steps"] if step.get("id") == "rank"]
    for name in options:
        variable = "INPUT_" + name.upper().replace("-", "_")
        assert rank_step["env"][variable] == f"${{{{ inputs.{name} }}}}"


def test_rank_script_passes_each_input_and_each_line_of_a_report_input(tmp_path):
    action = yaml.safe_load((PROJECT_ROOT / "action.yml").read_text())
    inputs = {name: name.upper() for name in action["inputs"].keys() - {"token", "reviewer-key"}}
    expected_options = [f"--{name}={value}" for name, value in inputs.items()]
    inputs["coverage"] += "\r\n\n  my app/*.xml \n"
    (tmp_path / "rank.sh").write_text((PROJECT_ROOT / "action/rank.sh").read_text())
    (tmp_path / "launch.sh").write_text('printf "%s\\n" "$@"')
    env = {"INPUT_" + name.upper().replace("-", "_"): value for name, value in inputs.items()}
    output = subprocess.check_output(
        ["bash", tmp_path / "rank.sh"], env=os.environ | env | {"JITRISK_READY": "true"}, text=True
    )
    assert sorted(output.splitlines()) == sorted(["github", "--coverage=my app/*.xml", *expected_options])


def test_find_python_selects_interpreter_on_path(tmp_path):
    env = os.environ | {"GITHUB_OUTPUT": str(tmp_path / "output")}
    subprocess.run(["bash", PROJECT_ROOT / "action/find-python.sh"], env=env, check=True)
    assert (tmp_path / "output").read_text().startswith(f"python-path={BIN_DIRECTORY}")


def test_launch_script_sets_library_path_for_relocated_python(tmp_path):
    """The stub interpreter fails like setup-python's build does outside a hosted runner's tool cache."""
    for directory in ("bin", "lib"):
        (tmp_path / directory).mkdir()
    (tmp_path / "lib/libpython3.15.so").touch()
    python = tmp_path / "bin/python"
    python.write_text(
        f'#!/bin/sh\n[ -e "${{LD_LIBRARY_PATH%%:*}}/libpython3.15.so" ] && exec {BIN_DIRECTORY}/python "$@"\nexit 127\n'
    )
    python.chmod(0o755)
    env = os.environ | {"JITRISK_PYTHON": str(python), "RUNNER_TEMP": str(tmp_path)}
    locate_output = subprocess.check_output(
        ["bash", PROJECT_ROOT / "action/launch.sh", "locate"], env=env, text=True
    )
    assert "key=jitrisk-cpython-315-" in locate_output


def test_example_workflows_trigger_on_edited_event():
    texts = [
        (PROJECT_ROOT / name).read_text()
        for name in ("README.md", "docs/action.md", ".github/workflows/jitrisk.yml")
    ]
    trigger_lists = [types for text in texts for types in re.findall(r"types: \[(opened.*?)\]", text)]
    assert trigger_lists and all("edited" in types for types in trigger_lists)


@pytest.mark.parametrize(
    ("config_content", "has_gate"),
    [
        (b"window: [\nfail_on: high\n", True),
        (b"Fail-On: ['NOTICE']\n", True),
        (b"fail_on: # ours\n  - critical\n", True),
        ("fail_on: medium\r\n".encode("utf-16"), True),
        (b"fail_on: [untested, high]\n", True),
        (b"fail_on: never # was high\n", False),
        (b"# fail_on: high\n", False),
        (b"fail_on: # high\nwindow: 500\n", False),
        (b"fail_on:\ncritical: auth/\nnotices: on\n", False),
    ],
)
def test_failed_install_fails_step_only_with_gate(tmp_path, config_content, has_gate):
    (tmp_path / ".jitrisk.yaml").write_bytes(config_content)
    files = {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}

    def run_rank_script(fail_on):
        env = os.environ | files | {"JITRISK_READY": "false", "INPUT_FAIL_ON": fail_on}
        return subprocess.run(["bash", PROJECT_ROOT / "action/rank.sh"], cwd=tmp_path, env=env).returncode

    assert (run_rank_script(""), run_rank_script("high"), run_rank_script("never")) == (
        2 if has_gate else 0,
        2,
        0,
    )
    assert is_gate_configured(tmp_path, None) == has_gate
