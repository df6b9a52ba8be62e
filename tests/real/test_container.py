"""Builds the Dockerfile and runs the image with buildah."""

import json
import subprocess

import pytest

from integrations.github.runs import RISKY_CODE
from support import PROJECT_ROOT


@pytest.fixture(scope="module")
def run_container(tools_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("images")

    def run_buildah(*args, status=0):
        storage = ["--storage-driver=vfs", f"--root={directory}/root", f"--runroot={directory}/run"]
        result = subprocess.run(["buildah", *storage, *map(str, args)], capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return (result.stdout + result.stderr * bool(status)).strip()

    base = run_buildah("from", "scratch")
    run_buildah("add", base, tools_directory / "base", "/")
    run_buildah("commit", "--rm", base, "base")
    run_buildah(
        "bud",
        "--isolation=chroot",
        "--pull-never",
        "--build-arg=BASE=localhost/base",
        "-t",
        "jitrisk",
        PROJECT_ROOT,
    )
    container_name = run_buildah("from", "--pull-never", "jitrisk")
    entrypoint = json.loads(run_buildah("inspect", "--type=image", "jitrisk"))["OCIv1"]["config"][
        "Entrypoint"
    ]

    def run_container(*args, options, program=entrypoint, status=0):
        return run_buildah(
            "run", "--isolation=chroot", *options, container_name, "--", *program, *args, status=status
        )

    yield run_container
    run_buildah("rm", "--all")
    run_buildah("rmi", "--all", "--force")


@pytest.fixture
def other_users_repo(repo_with_history):
    """The path of a repository owned by another user, and its ranking outside the container."""
    repo_with_history.append("src/m0.py", RISKY_CODE)
    expected = repo_with_history.rank("HEAD", "--no-cache")
    subprocess.run(["chown", "-R", "4321:4321", repo_with_history.path], check=True)
    return repo_with_history.path, expected


def test_container_ranks_repository_owned_by_another_user(run_container, other_users_repo):
    path, expected = other_users_repo
    mount = [f"--volume={path}:/repo"]
    assert "dubious ownership" in run_container("status", options=mount, program=["git"], status=128)
    report = json.loads(run_container("rank", "HEAD", "--format=json", options=mount))
    assert report["files"] == expected["files"]
    assert "src/m0.py" in run_container("explain", "src/m0.py", "HEAD", options=mount)
    assert {file.stat().st_uid for file in path.rglob("*")} == {4321}


def test_container_runs_in_read_only_subdirectory(run_container, other_users_repo):
    options = [
        f"--volume={other_users_repo[0]}:/builds/app:ro",
        "--workingdir=/builds/app/src",
        "--user=1000",
    ]
    output = run_container(
        "-c", "jitrisk rank HEAD --fail-on high", options=options, program=["sh"], status=1
    )
    assert "m0.py" in output
