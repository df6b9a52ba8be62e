"""Runs a pipeline that includes the CI template, with gitlab-ci-local."""

import os
import shutil
import subprocess

import pytest
import yaml

from integrations.github.runs import RISKY_CODE
from integrations.gitlab.conftest import gitlab, scenario  # noqa: F401
from reviewer.conftest import endpoint  # noqa: F401
from support import PROJECT_ROOT


@pytest.mark.parametrize("install", [True, False], ids=["pip", "image"])
def test_template_job_posts_note_and_enforces_gate(
    scenario,  # noqa: F811
    gitlab,  # noqa: F811
    endpoint,  # noqa: F811
    tools_directory,
    tmp_path,
    install,
):
    inputs = {"options": '--fail-on high --label "read closely"', "review": install}
    if install:
        inputs["source"] = next((tools_directory / "wheels").glob("jitrisk-*.whl")).as_uri()
    pipeline = {
        "include": [{"local": "jitrisk.yml", "inputs": inputs}],
        "default": {"before_script": [f"touch {tmp_path}/ran"]},
    }
    files = {
        ".gitlab-ci.yml": yaml.dump(pipeline),
        "jitrisk.yml": (PROJECT_ROOT / "templates/jitrisk.yml").read_text(),
    }
    scenario.origin.commit("Add the pipeline", files)
    sentinel_script = f"open('{tmp_path}/ran', 'w')\n"
    checkout = scenario.push(
        {"src/m0.py": RISKY_CODE, "pip.py": sentinel_script, "venv.py": sentinel_script}
    ).create_runner_clone()
    environment = scenario.build_environment(checkout) | {
        "JITRISK_REVIEWER_URL": endpoint.url,
        "JITRISK_REVIEWER_MODEL": "tiny",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": tools_directory / "wheels",
    }
    result = subprocess.run(
        [
            shutil.which("gitlab-ci-local"),
            "--force-shell-executor",
            *(f"--variable={name}={value}" for name, value in environment.items() if value),
        ],
        cwd=checkout.path,
        env=os.environ,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 1 and "src/m0.py is high" in result.stdout, result.stdout
    [note] = gitlab.comments
    assert "src/m0.py" in note["body"] and gitlab.labels == ["read closely"]
    assert ("A model read" in note["body"]) == bool(endpoint.requests) == install
    assert not (tmp_path / "ran").exists()
