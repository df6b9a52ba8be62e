"""Runs `jitrisk github` against a real Gitea server, and checks the rendered pages in Chromium."""

import contextlib
import os
import re
import socket
import subprocess
import time
from urllib.parse import urljoin

import pytest
import requests

from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE

GITEA_CONFIG = """\
WORK_PATH = {directory}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


@pytest.fixture
def gitea(tmp_path):
    """The URL of a new Gitea server, and an access token for its user `octo`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "app.ini").write_text(GITEA_CONFIG.format(directory=tmp_path / "gitea", port=port))
    (tmp_path / "gitea").mkdir()
    command = ["gitea", "--config", tmp_path / "app.ini"]
    user = "admin user create --username octo --email octo@example.com --random-password"
    for line in ("migrate", f"{user} --must-change-password=false"):
        subprocess.run([*command, *line.split()], check=True)
    line = "admin user generate-access-token --username octo --scopes all --raw"
    token = subprocess.check_output([*command, *line.split()], text=True).split()[-1]
    with subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: requests.get(f"http://127.0.0.1:{port}/api/healthz").ok)
            yield f"http://127.0.0.1:{port}", token
        finally:
            server.terminate()


def wait_until(condition):
    for _ in range(300):
        with contextlib.suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.2)
    pytest.fail("timed out after 60 seconds waiting for Gitea")


def test_pull_request_lifecycle_works_on_gitea(scenario, gitea, tools_directory):
    url, token = gitea
    repository_path, pull_request_path = "/repos/octo/demo", "/repos/octo/demo/pulls/1"
    env = {"GITHUB_API_URL": f"{url}/api/v1", "GITHUB_SERVER_URL": f"{url}/", "GITHUB_TOKEN": token}

    def call_api(method, path, **body):
        headers = {"Authorization": f"Bearer {token}"}
        response = requests.request(method, f"{url}/api/v1{path}", json=body or None, headers=headers)
        assert response.ok, response.text
        return response.json()

    def list_labels():
        return sorted(label["name"] for label in call_api("GET", pull_request_path)["labels"])

    def push_branches(additions=None):
        scenario.push(additions)
        scenario.origin.run_git(
            "push", "-qf", scenario.remote_url.replace("//", f"//octo:{token}@"), "main", "topic"
        )
        wait_until(lambda: len(call_api("GET", f"{repository_path}/branches") or ()) == 2)

    def run_job(status=0):
        head = scenario.github.pull_request["head"]["sha"]
        timeline_paths = [f"{repository_path}/issues/1/timeline?page={page}" for page in (1, 2, 3, 4)]
        wait_until(lambda: head in str([call_api("GET", path) for path in timeline_paths]))
        wait_until(lambda: call_api("GET", pull_request_path)["head"]["sha"] == head)
        options = ("--label=read closely", "--review-comments=3", "--fail-on=high")
        event = {"pull_request": call_api("GET", pull_request_path)}
        result = scenario.run(
            *options, checkout=scenario.create_checkout("topic"), event=event, env=env, status=status
        )
        assert (
            result.list_workflow_commands() == result.list_workflow_commands("error")
            and len(result.list_workflow_commands()) == status
        ), result.log
        [comment] = [
            item
            for item in call_api("GET", f"{repository_path}/issues/1/comments")
            if "jitrisk" in item["body"]
        ]
        return comment

    def list_review_comment_positions():
        reviews = [
            review
            for page in (1, 2, 3)
            for review in call_api("GET", f"{pull_request_path}/reviews?page={page}")
        ]
        comments_by_review = [
            call_api("GET", f"{pull_request_path}/reviews/{item['id']}/comments")
            for item in reviews
            if "jitrisk" in item["body"]
        ]
        return sorted(
            (comment["path"], comment["position"]) for comments in comments_by_review for comment in comments
        )

    call_api("POST", "/user/repos", name="demo")
    scenario.remote_url = f"{url}/octo/demo.git"
    line = scenario.origin.read("src/m0.py").count("\n") + 1
    push_branches(
        {
            "src/m0.py": RISKY_CODE,
            "src/__init__.py": LOW_RISK_CODE,
            "src/a|b @octo #1.py": LOW_RISK_CODE,
            "tests/test_m0.py": LOW_RISK_CODE,
        }
    )
    call_api("POST", f"{repository_path}/pulls", head="topic", base="main", title="Extend things")
    for number in range(55):  # Moves jitrisk's review and the label event to the second page.
        call_api("POST", f"{pull_request_path}/reviews", event="COMMENT", body=f"Remark {number}")
    first_comment = run_job(status=1)
    assert list_labels() == ["read closely"] and [path for path, _ in list_review_comment_positions()] == [
        "src/m0.py"
    ]
    assert list_review_comment_positions()[0][1] >= line

    push_branches({"src/m1.py": RISKY_CODE})
    second_comment = run_job(status=1)
    assert (
        second_comment["id"] == first_comment["id"]
        and "src/m1.py" in second_comment["body"]
        and "src/m1.py" not in first_comment["body"]
    )
    assert [path for path, _ in list_review_comment_positions()] == ["src/m0.py", "src/m1.py"]
    time.sleep(1)
    assert run_job(status=1)["updated_at"] == second_comment["updated_at"]

    page = render_page(f"{url}/octo/demo/pulls/1", tools_directory / "comment.png")
    assert "src/a|b @octo #1.py</code>" in page and "src/__init__.py</code>" in page
    assert 'class="mention"' not in page and 'class="ref-issue"' not in page
    link, anchor = re.search(r'href="([^"]*/files#(diff-\w+))"', page).groups()
    assert re.search(
        rf'id="{anchor}"[^>]*data-new-filename="src/m[01].py"',
        render_page(urljoin(url, link), tools_directory / "diff.png"),
    )
    link, number = re.search(r'href="([^"]*/src/commit/[^"]*#(L\d+))"', page).groups()
    rows = render_page(urljoin(url, link), tools_directory / "source.png").split("<tr")
    [highlighted_row] = [row for row in rows if re.match(r'[^>]*class="[^"]*\bactive\b', row)]
    assert f'id="{number}"' in highlighted_row and "risky_" in highlighted_row

    label = call_api("POST", f"{repository_path}/labels", name="jitrisk:reviewed", color="#00aa00")
    call_api("POST", f"{repository_path}/issues/1/labels", labels=[label["id"]])
    run_job()
    scenario.origin.commit("Upstream edit", {"src/m0.py": "import os\n" + scenario.origin.read("src/m0.py")})
    scenario.origin.run_git("rebase", "-q", "main", "topic")
    push_branches()
    run_job()
    push_branches({"src/m0.py": "unreviewed = 1\n"})
    run_job(status=1)
    assert list_labels() == ["read closely"]

    # Gitea's `workflow_run` payload has no `head_repository`, and its runner may use an internal URL.
    workflow_run = {"event": "pull_request", "head_sha": scenario.github.pull_request["head"]["sha"]}
    repository = {"html_url": "https://code.example.com/octo/demo"}
    event = {"workflow_run": workflow_run, "repository": repository}
    result = scenario.run(
        checkout=scenario.create_checkout("main"), event_name="workflow_run", event=event, env=env
    )
    assert result.list_workflow_commands() == []
    assert (
        repository["html_url"]
        in call_api("GET", f"{repository_path}/issues/comments/{first_comment['id']}")["body"]
    )

    scenario.origin.run_git("branch", "-f", "topic", "main")
    push_branches({"src/m3.py": LOW_RISK_CODE})
    run_job()
    assert list_labels() == []


def render_page(url, screenshot_path):
    """Return the DOM of `url` after its scripts have run, and save a screenshot."""
    options = ["--window-size=1280,1100", "--virtual-time-budget=5000", "--disable-background-networking"]
    command = ["chromium", "--headless", *options, *["--no-sandbox"] * (os.geteuid() == 0)]
    return subprocess.check_output(
        [*command, f"--screenshot={screenshot_path}", "--dump-dom", url], text=True, timeout=120
    )
