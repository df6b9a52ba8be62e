"""Random sequences of edits, rebases and pushes: the hook stops exactly the pushes with newly gated code."""

import json
import random
import re

import pytest

from integrations.hook.pushes import HookClone
from support import Repo

GATE_CONFIG = "critical: [auth/]\nnotices: [dependency]\nfail_on: [critical, notice]\n"
LOOSENED_CONFIGS = [
    None,
    GATE_CONFIG.replace("[critical, notice]", "never"),
    GATE_CONFIG.replace("auth/", "other/"),
    GATE_CONFIG.replace("[dependency]", "off"),
    GATE_CONFIG + "ignore: [package.json]\n",
    "time_limit: 0.01\n",
]
CRITICAL_PATHS = ["auth/rules.py", "auth/tokens.py"]
PLAIN_PATH = "lib/app.py"
BRANCHES = ["one", "two"]
FUNCTION_COUNT = 12
PUSH_COUNT = 8


def build_source(path):
    name = re.sub(r"\W", "_", path)
    functions = (
        f"def {name}_{n}(x):\n    x = step_{n}(x)\n    return x + {n}\n\n\n" for n in range(FUNCTION_COUNT)
    )
    return "".join(functions)


class Scenario:
    """Plays random operations. The branches edit even functions and `main` odd ones, so nothing conflicts."""

    def __init__(self, clone, seed):
        self.clone, self.rng, self.edit_count = clone, random.Random(seed), 0

    def edit_function(self, path, parity=0):
        self.edit_count += 1
        line = f"    x = step_{self.rng.randrange(parity, FUNCTION_COUNT, 2)}(x)\n"
        added_line = f"    {'upstream' if parity else 'branch'}_edit_{self.edit_count}(x)\n"
        self.clone.commit("Edit", {path: self.clone.read(path).replace(line, line + added_line)})

    def edit_plain_file(self):
        self.edit_function(PLAIN_PATH)

    def edit_critical_file(self):
        self.edit_function(self.rng.choice(CRITICAL_PATHS))

    def revert_critical_edit(self):
        path = self.rng.choice(CRITICAL_PATHS)
        self.clone.commit("Revert", {path: re.sub(r" +branch_edit.*\n", "", self.clone.read(path), count=1)})

    def edit_manifest(self, update):
        self.edit_count += 1
        manifest = json.loads(self.clone.read("package.json"))
        update(manifest)
        self.clone.commit("Edit the manifest", {"package.json": json.dumps(manifest, indent=2)})

    def add_dependency(self):
        self.edit_manifest(lambda manifest: manifest["dependencies"].update({f"lib-{self.edit_count}": "1"}))

    def bump_version(self):
        self.edit_manifest(lambda manifest: manifest.update(version=f"1.{self.edit_count}"))

    def loosen_config(self):
        self.clone.write({".jitrisk.yml": ""})
        self.clone.commit("Loosen", {".jitrisk.yml": self.rng.choice(LOOSENED_CONFIGS)})

    def update_from_main(self):
        branch = self.clone.run_git("branch", "--show-current")
        self.clone.switch_branch("main")
        self.edit_function(self.rng.choice([*CRITICAL_PATHS, PLAIN_PATH]), parity=1)
        self.clone.push_without_hook("origin", "main")
        self.clone.switch_branch(branch)
        if self.rng.random() < 0.5:
            self.clone.merge("main")
        else:
            self.clone.run_git("rebase", "-q", "main")

    def squash(self):
        self.clone.run_git("reset", "-q", "--soft", self.clone.run_git("merge-base", "main", "HEAD"))
        self.clone.commit("Squash")

    def run_random_operation(self):
        weights = {
            self.edit_plain_file: 2,
            self.edit_critical_file: 2,
            self.revert_critical_edit: 2,
            self.add_dependency: 1,
            self.bump_version: 2,
            self.loosen_config: 3,
            self.update_from_main: 3,
            self.squash: 1,
        }
        self.rng.choices(list(weights), weights.values())[0]()

    def read_gated_code(self, revision):
        """Return the branch's edits to critical files, and its dependencies."""
        text = self.clone.run_git(
            "show", *(f"{revision}:{path}" for path in [*CRITICAL_PATHS, "package.json"])
        )
        return set(re.findall(r"branch_edit_\d+", text)), set(re.findall(r"lib-\d+", text))


@pytest.mark.parametrize("seed", range(4))
def test_push_is_stopped_exactly_if_it_has_newly_gated_code(tmp_path, seed):
    origin = Repo.create(tmp_path / "origin.git", "--bare")
    clone = HookClone(Repo.create(tmp_path / "clone").path)
    clone.run_git("remote", "add", "origin", origin.path)
    commit_without_config = clone.commit(
        "Start", {path: build_source(path) for path in [*CRITICAL_PATHS, PLAIN_PATH]}
    )
    clone.commit("Add a gate", {".jitrisk.yml": GATE_CONFIG, "package.json": '{"dependencies": {}}'})
    clone.push_without_hook("origin", "main")
    clone.run_jitrisk("hook", "install")
    scenario = Scenario(clone, seed)
    for branch in BRANCHES:
        clone.create_branch(branch, "main")
        scenario.edit_plain_file()

    outcomes = set()
    for _ in range(PUSH_COUNT):
        branch = scenario.rng.choice(BRANCHES)
        clone.switch_branch(branch)
        for _ in range(scenario.rng.randint(1, 3)):
            scenario.run_random_operation()
        clone.run_git("checkout", "-q", scenario.rng.choice([branch, branch, "main", commit_without_config]))

        remote_edits, remote_dependencies = scenario.read_gated_code(clone.get_remote_tip(branch) or "main")
        edits, dependencies = scenario.read_gated_code(branch)
        is_gated = edits != remote_edits or bool(dependencies - remote_dependencies)
        output = clone.push("-f", "origin", branch, expect_success=not is_gated)
        assert (clone.get_remote_tip(branch) != clone.run_git("rev-parse", branch)) == is_gated
        assert ("because fail_on is" in output) == is_gated
        if is_gated and scenario.rng.random() < 0.8:
            clone.push("-f", "origin", branch, env={"JITRISK_SKIP": "1"})
        outcomes.add(is_gated)
    assert outcomes == {True, False}
