"""Utilities for tests that run a real `git push` with the hook installed."""

import os
import re
import shutil
import subprocess
import time

from support import Repo, generate_source

RISKY_CODE = generate_source(120, "risky", branchy=True)


class HookClone(Repo):
    @property
    def hook_path(self):
        return self.path / ".git/hooks/pre-push"

    def push(self, *args, env=None, expect_success=True):
        """Run `git push -q`, assert its outcome, and return its combined stdout and stderr."""
        result = subprocess.run(
            [shutil.which("git"), "push", "-q", *map(str, args)],
            cwd=self.path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
        )
        assert (result.returncode == 0) == expect_success, result.stderr
        return result.stdout + result.stderr

    def push_without_hook(self, *args):
        self.run_git("push", "-q", "--no-verify", *args)

    def create_branch(self, name, start="HEAD"):
        self.run_git("switch", "-q", "-c", name, start)

    def switch_branch(self, name):
        self.run_git("switch", "-q", name)

    def commit_critical_file(self, name):
        """Commit `app/{name}.py`. The default config makes it critical, so reports always list it."""
        return self.commit(f"Add {name}", {f"app/{name}.py": generate_source(5, name)})

    def commit_risky_change(self, path="src/m0.py"):
        return self.append(path, RISKY_CODE, "Fix crash")

    def write_config(self, text):
        self.write({".jitrisk.yml": text})

    def get_remote_tip(self, ref, remote="origin"):
        return self.run_git("ls-remote", remote, ref).partition("\t")[0]

    def clone_origin(self, path, *options):
        self.run_git("clone", "-q", *options, f"file://{self.run_git('remote', 'get-url', 'origin')}", path)
        return write_default_config(HookClone(path, self.now))


def write_default_config(clone):
    clone.write({".git/info/exclude": ".jitrisk.yml\n", ".jitrisk.yml": "critical: [app/]\ntime_limit: 60\n"})
    return clone


def extract_reported_files(output):
    """Return the names, without directory or extension, of the files under `app/` in `output`."""
    return set(re.findall(r"app/(\w+)\.py", output))


def write_executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"the condition was not met within {timeout_seconds} s"
        time.sleep(0.1)
