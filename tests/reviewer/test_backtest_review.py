"""`backtest --review`, on a history in which fixes name the commits that caused their bugs."""

import json
import random

import pytest

from reviewer.reviewers import ScriptedCommand
from support import Repo, generate_source

PAIR_COUNT = 20
OPTIONS = ("backtest", "--gap=0", "--fixes=trailers")
RANDOM_SCRIPT = """\
rng = random.Random(prompt.partition("## File")[2])
lines = rng.sample(added_lines, 3)
findings = [dict(path=path, line=line, probability=rng.random(), text="?") for path, line, _ in lines]
print(json.dumps(dict(findings=findings, probability=rng.random())))
"""


@pytest.fixture(scope="module")
def labelled_template(tmp_path_factory, isolated_environment):
    """Commits of about 120 lines each. Every other one has a marked defect, which the next commit fixes."""
    repo = Repo.create(tmp_path_factory.mktemp("labelled") / "repo")
    repo.commit("Start", {"README.md": "text\n"})
    rng = random.Random(0)
    for index in range(2 * PAIR_COUNT):
        lines = generate_source(rng.randint(110, 130), f"step{index}", branchy=True).splitlines(keepends=True)
        if index % 2:
            lines[rng.randrange(len(lines))] = f"total = defect(0.9) + {index}\n"
        commit_id = repo.commit(f"Add step {index}", {f"step{index}.py": "".join(lines)})
        if index % 2:
            fixed_code = "".join(lines).replace("defect(0.9)", "compute()")
            repo.commit(f"Correct step {index}\n\nFixes: {commit_id}", {f"step{index}.py": fixed_code})
    return repo


@pytest.fixture
def labelled_repo(labelled_template, tmp_path):
    return labelled_template.copy(tmp_path / "labelled")


def test_accurate_reviewer_helps_and_an_interrupted_run_resumes(labelled_repo, command):
    result = labelled_repo.run_jitrisk(*OPTIONS, *command.options, "--sample=2")
    assert "reviewing 4 changes takes 4 requests" in result.stderr
    assert result.stdout.startswith("Too few changes to tell: 2 defective changes")
    result = labelled_repo.run_jitrisk(*OPTIONS, *command.options, "--format=json")
    assert "reviewing 40 changes takes 36 requests" in result.stderr

    report = json.loads(result.stdout)
    values = {name: measure["value"] for name, measure in report["measures"].items()}
    assert (report["verdict"]["outcome"], report["pairs"]) == ("better", PAIR_COUNT)
    assert (values["auc"], values["shown_on_clean"], values["shown_at_defect"]) == (1, 0, 1)
    assert values["reach_20"] > values["reach_20_without"] + 0.3
    prompts = "".join(call["prompt"] for call in command.pop_calls())
    assert "Correct step" not in prompts
    assert not any(change["commit"][:7] in prompts for change in report["changes"])


def test_random_reviewer_does_not_help(labelled_repo, tmp_path):
    report = labelled_repo.run_jitrisk(*OPTIONS, *ScriptedCommand(tmp_path, RANDOM_SCRIPT).options).stdout
    assert report.startswith("This reviewer does not help here.\n")
    assert "trained on a public project's later fixes" in report


def test_reviewer_that_always_fails_is_an_error(labelled_repo, tmp_path):
    command = ScriptedCommand(tmp_path, "print('Hello')")
    result = labelled_repo.run_jitrisk(*OPTIONS, *command.options, "--sample=1", status=2)
    assert "failed on 2 of 2 changes: its answer is not JSON" in result.stderr


def test_history_without_large_defective_changes_sends_nothing(repo, command):
    repo.commit("Add", {"a.py": "a = 1\n"})
    assert repo.run_jitrisk(*OPTIONS, *command.options).stdout.startswith("Too few changes to tell: 0")
    assert command.pop_calls() == []


@pytest.mark.parametrize("option", ["--format=csv", "--plot=a.png", "--labels=a.csv", "--all"])
def test_options_of_the_full_backtest_are_refused(repo, command, option):
    result = repo.run_jitrisk("backtest", *command.options, option, status=2)
    assert f"Leave out {option.partition('=')[0]}" in result.stderr
