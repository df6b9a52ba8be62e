"""Notices of the kind `workflow`."""

import pytest

from jitrisk.checks import workflow
from notice_support import list_change_notices, list_check_messages

WORKFLOW_PATH = ".github/workflows/ci.yml"
WORKFLOW_JOBS = "jobs:\n  test:\n    steps:\n      - run: make\n"

# Each case has the files before the change, the changed files, and the expected notices as `path:line text`.
CASES = {
    "workflow": (
        {
            WORKFLOW_PATH: "on:\n  push:\n    branches: [main]\npermissions:\n  contents: read\n"
            + WORKFLOW_JOBS
        },
        {
            WORKFLOW_PATH: "on:  # "
            + "é" * 200
            + "\n  push:\n  pull_request_target:\npermissions:\n  contents: write\n"
            + WORKFLOW_JOBS
            + "      - run: |\n          # not secrets.A\n          go ${{ secrets.KEY }} ${{ secrets.GITHUB_TOKEN }}\n"
        },
        [
            f"{WORKFLOW_PATH}:2 lifts the limit to some branches or tags from push",
            f"{WORKFLOW_PATH}:3 adds the trigger pull_request_target",
            f"{WORKFLOW_PATH}:5 grants write access to contents",
            f"{WORKFLOW_PATH}:12 starts to use the secret KEY",
        ],
    ),
    "workflow permissions removed": (
        {WORKFLOW_PATH: "on: push\npermissions: {}\n" + WORKFLOW_JOBS},
        {WORKFLOW_PATH: "on: push\n" + WORKFLOW_JOBS},
        [f"{WORKFLOW_PATH}:3 lifts the limits on the token of the job test"],
    ),
    "workflows without new access": (
        {WORKFLOW_PATH: "on: [push, issues]\npermissions: write-all\n" + WORKFLOW_JOBS},
        {
            WORKFLOW_PATH: "on: push\npermissions:\n  issues: write\n" + WORKFLOW_JOBS,
            ".github/workflows/b.yml": "on: push\nname: b\n",
        },
        [],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_change_gives_the_expected_notices(repo, case):
    files_before, files_after, expected = CASES[case]
    assert list_change_notices(repo, files_before, files_after) == expected


def build_workflow(triggers, permissions="{contents: read}", command="make"):
    return f"on: {triggers}\npermissions: {permissions}\njobs:\n  a:\n    steps:\n      - run: {command}\n"


def build_release(triggers):
    return build_workflow(triggers, "{contents: write}", "go ${{ secrets.KEY }}")


LIFTED = ["lifts the limit to some branches or tags from push"]
GRANTED = ["starts to use the secret KEY", "grants write access to contents"]


@pytest.mark.parametrize(
    ("old_filter", "new_filter", "expected"),
    [
        ("branches: [main]", "branches: ['**']", LIFTED),
        ("branches: main", "branches: [main, '*']", LIFTED),
        ("branches: [main]", "branches-ignore: [wip]", LIFTED),
        ("tags: ['v*']", "tags: ['*']", LIFTED),
        ("tags: ['v*']", "paths: [src]", LIFTED),
        (
            "branches: [main]",
            "branches: [main, 'wip/**']",
            ["extends the trigger push to the branch pattern wip/**"],
        ),
        (
            "branches: [main]",
            "branches: [main], tags: ['*']",
            ["extends the trigger push to the tag pattern *"],
        ),
        (
            "branches: ['**', '!wip']",
            "branches: ['**']",
            ["extends the trigger push to the branch pattern wip"],
        ),
        ("branches: ['r/*']", "branches: ['r/**']", ["extends the trigger push to the branch pattern r/**"]),
        ("branches: ['r/**']", "branches: ['r/a', 'r/*']", []),
        ("branches: [master]", "branches: [main]", []),
        (
            "branches: [master]",
            "branches: [master, main]",
            ["extends the trigger push to the branch pattern main"],
        ),
        ("branches: [stable-4.2]", "branches: [stable-4.3]", []),
        ("branches: ['**']", "branches-ignore: [wip]", []),
        ("paths: [src]", "branches: [main]", []),
    ],
)
def test_ref_filters_are_compared_by_what_they_admit(old_filter, new_filter, expected):
    versions = [build_release(f"{{push: {{{ref_filter}}}}}") for ref_filter in (old_filter, new_filter)]
    assert list_check_messages(workflow, {WORKFLOW_PATH: versions}) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", build_workflow("[fork, watch, push]"), ["adds the trigger fork", "adds the trigger watch"]),
        (build_release("pull_request_target"), build_release("pull_request"), []),
        (build_workflow("push"), build_workflow("[push, merge_group]"), []),
        (
            build_release("push"),
            build_release("[push, workflow_dispatch]"),
            ["adds the trigger workflow_dispatch"],
        ),
        (build_workflow("{push: {branches: [a]}}"), build_workflow("{push: {branches: [a, b]}}"), []),
        (
            build_release("{pull_request_target: {types: [labeled]}}"),
            build_release("{pull_request_target: {types: [labeled, opened]}}"),
            ["extends the trigger pull_request_target to the activity type opened"],
        ),
    ],
)
def test_trigger_is_reported_if_it_reaches_a_grant_or_is_privileged(old, new, expected):
    assert list_check_messages(workflow, {WORKFLOW_PATH: (old, new)}) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("SECRETS.key", ["starts to use the secret KEY"]),
        ("secrets['KEY']", ["starts to use the secret KEY"]),
        ("format('{{{0}}}', secrets.KEY)", ["starts to use the secret KEY"]),
        ("secrets[matrix.name]", ["starts to use the secret [matrix.name]"]),
        ("toJSON(secrets)", ["passes on every secret"]),
        ("join(secrets.*)", ["passes on every secret"]),
        ("contains(inputs.secrets, 'secrets.A') && steps.secrets.outputs.b", []),
    ],
)
def test_secret_is_found_in_every_spelling(expression, expected):
    versions = build_workflow("push"), build_workflow("push", command=f"go ${{{{ {expression} }}}}")
    assert list_check_messages(workflow, {WORKFLOW_PATH: versions}) == expected


@pytest.mark.parametrize(
    ("triggers", "expected"),
    [
        ("{push: {tags: ['v*']}}", []),
        ("workflow_call", []),
        ("{push: {branches: [main]}}", GRANTED),
        ("pull_request_target", GRANTED),
    ],
)
def test_moved_grant_is_reported_only_under_other_triggers(triggers, expected):
    files = {
        "a.yml": (build_release("{push: {tags: ['v*']}}"), ""),
        "b.yml": (build_workflow(triggers), build_release(triggers)),
    }
    assert list_check_messages(workflow, files) == expected


def test_trigger_that_moves_to_a_workflow_with_grants_is_reported():
    files = {
        "a.yml": (build_workflow("issues"), ""),
        "b.yml": (build_release("push"), build_release("[push, issues]")),
    }
    assert list_check_messages(workflow, files) == ["adds the trigger issues"]
