"""Test utilities that build real git repositories and run the installed `jitrisk` command."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BIN_DIRECTORY = Path(sys.executable).parent
PROJECT_ROOT = Path(__file__).parent.parent
SECONDS_PER_DAY = 86_400
START_TIMESTAMP = 1_704_110_400  # noon, 1 January 2024


def require_shared_path(name):
    """Return the path `../shared/<name>` of public test data, or skip the test if it does not exist."""
    path = PROJECT_ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} does not exist")
    return path


def require_git_version(version, feature):
    """Skip the rest of the test if git is older than `version`, such as (2, 36), which introduced `feature`."""
    installed_version = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.split()[2]
    if tuple(map(int, installed_version.split(".")[:2])) < version:
        pytest.skip(f"git {installed_version} does not support {feature}")


def run_jitrisk(*args, cwd=None, env=None, input=None, status=0):
    """Run `jitrisk <args>` and return the completed process. Assert that it exits with `status`, unless None."""
    result = subprocess.run(
        [BIN_DIRECTORY / "jitrisk", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=input or "",
        capture_output=True,
        encoding="utf-8",
    )
    assert status in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def generate_source(line_count, name="value", branchy=False):
    """Return `line_count` distinct lines of Python that use the prefix `name`: `if` statements if `branchy`."""
    template = "if {0}_{1} > {1}: total += {1}\n" if branchy else "{0}_{1} = compute({1})\n"
    return "".join(template.format(name, index) for index in range(line_count))


class Repo:
    """A test repository. `now` is the timestamp of its latest commit, and advances by one day per commit."""

    def __init__(self, path, now=START_TIMESTAMP):
        self.path, self.now = Path(path), now

    @classmethod
    def create(cls, path, *options):
        Path(path).mkdir(parents=True)
        repo = cls(path)
        # PyDriller cannot read SHA-256, which is the default in Git 3.0. `options` may still select it.
        repo.run_git("init", "-q", "-b", "main", "--object-format=sha1", *options)
        return repo

    def copy(self, path):
        return Repo(shutil.copytree(self.path, path, symlinks=True), self.now)

    def clone(self, path, *options):
        self.run_git("clone", "-q", *options, self.path.as_uri(), path)
        return Repo(path, self.now)

    def build_identity_environment(self, author="ann", date=None):
        """Return the variables that set a commit's author, committer and date. `author` is a name or (name, email)."""
        name, email = (author, f"{author}@example.com") if isinstance(author, str) else author
        values = {"NAME": name, "EMAIL": email, "DATE": date or f"@{self.now} +0000"}
        return {f"GIT_{role}_{key}": values[key] for role in ("AUTHOR", "COMMITTER") for key in values}

    def run_git(self, *args, env=None, input=None):
        """Run `git <args>`, assert that it succeeds, and return its stripped stdout."""
        result = subprocess.run(
            ["git", *map(str, args)],
            cwd=self.path,
            env={**os.environ, **self.build_identity_environment(), **(env or {})},
            input=input,
            capture_output=True,
        )
        assert result.returncode == 0, result.stderr.decode(errors="replace")
        return result.stdout.decode(errors="surrogateescape").strip()

    def write(self, files):
        """Write `files`, which maps each relative path to text, to bytes, or to None to delete the file."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, message="Change", files=None, author="ann", date=None):
        """Write `files`, commit the whole work tree, and return the commit id."""
        self.now += SECONDS_PER_DAY
        self.write(files or {})
        self.run_git("add", "-A")
        self.run_git(
            "commit", "-q", "--allow-empty", "-m", message, env=self.build_identity_environment(author, date)
        )
        return self.run_git("rev-parse", "HEAD")

    def append(self, name, text, message="Change", **options):
        """Append `text` to the file `name`, commit it, and return the commit id."""
        return self.commit(message, {name: self.read(name) + text}, **options)

    def merge(self, branch, *options):
        """Merge `branch` with a merge commit, and return the id of HEAD."""
        self.now += SECONDS_PER_DAY
        self.run_git("merge", "-q", "--no-ff", "--no-edit", *options, branch)
        return self.run_git("rev-parse", "HEAD")

    def generate_history(self, commit_count, seed=0):
        """Create `commit_count` small commits to src/m0.py .. src/m7.py on `main`. Most fixes change src/m0.py."""
        rng = random.Random(seed)
        files = {f"src/m{index}.py": generate_source(40, f"m{index}") for index in range(8)}
        script = []
        for step in range(commit_count):
            self.now += SECONDS_PER_DAY
            path = rng.choice([*files, "src/m0.py"])
            is_fix = rng.random() < (0.7 if path == "src/m0.py" else 0.1)
            files[path] += generate_source(rng.randint(1, 12), f"step{step}", branchy=rng.random() < 0.3)
            author = rng.choice(["ann", "bob", "cy"])
            message = f"Fix crash in step {step}" if is_fix else f"Add step {step}"
            script.append(
                f"commit refs/heads/main\ncommitter {author} <{author}@example.com> {self.now} +0000\n"
            )
            script.append(f"data {len(message)}\n{message}\n")
            changed_paths = [path] if step else files  # The first commit adds all files.
            for changed_path in changed_paths:
                content = files[changed_path]
                script.append(f"M 644 inline {changed_path}\ndata {len(content)}\n{content}\n")
        self.run_git("fast-import", "--quiet", input="".join(script).encode())
        self.run_git("reset", "-q", "--hard")
        return self

    def run_jitrisk(self, *args, **options):
        return run_jitrisk(*args, cwd=self.path, **options)

    def rank(self, *args, **options):
        """Run `jitrisk rank --format json <args>`, and return the parsed report."""
        return json.loads(self.run_jitrisk("rank", "--format", "json", *args, **options).stdout)


def index_files_by_path(report):
    """Return the ranked files of the JSON `report`, keyed by path."""
    return {file["path"]: file for file in report["files"]}


def get_exclusion_reasons(report):
    """Return the reason for each excluded file of the JSON `report`, keyed by path."""
    return {file["path"]: file["reason"] for file in report["set_aside"]}
