"""Simulates a GitHub Actions job: the pull request's refs, the checkout, the event and the environment."""

import json
import re
import tempfile
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

import cmarkgfm
from cmarkgfm.cmark import Options

from integrations.github.fake import HUMAN_USER, REPOSITORY, TOKEN
from support import Repo, generate_source

RISKY_CODE = generate_source(150, "risky", branchy=True)
LOW_RISK_CODE = generate_source(1, "mild")


class JobResult(NamedTuple):
    log: str
    summary: str
    outputs: dict

    @property
    def report(self):
        return json.loads(Path(self.outputs["report"]).read_text())

    def list_workflow_commands(self, level=r"\w+"):
        """Return the log lines that the runner would parse as workflow commands of `level`."""
        assert "##[" not in self.log
        return re.findall(rf"^\s*(::{level}[ :].*)", self.log, re.MULTILINE)


class GitHubScenario:
    """A repository on the fake GitHub, with pull request 7 from `topic` into `main`."""

    def __init__(self, origin, github, directory):
        self.origin, self.github, self.temp_directory = origin, github, directory
        self.remote_url = origin.path.as_uri()
        github.origin = origin
        origin.run_git("config", "uploadpack.allowFilter", "true")
        origin.run_git("config", "uploadpack.allowAnySHA1InWant", "true")

    def push(self, additions=None, message="Extend things", fork=False, **fields):
        """Commit `additions` (text to append, by path), and open or update the pull request with `fields`."""
        origin = self.origin
        create_flag = [] if origin.run_git("branch", "--list", "topic") else ["-c"]
        origin.run_git("switch", "-q", *create_flag, "topic")
        if additions:
            old_contents = {name: origin.read(name) for name in additions if (origin.path / name).exists()}
            origin.commit(
                message, {name: old_contents.get(name, "") + text for name, text in additions.items()}
            )
        head, base = origin.run_git("rev-parse", "topic", "main").split()
        head_repository = {"id": 2 if fork else 1, "full_name": REPOSITORY}
        if self.github.pushes is not None:
            self.github.pushes.append({"after": head, "timestamp": self.github.advance_clock()})
        self.github.pull_request = {
            "number": 7,
            "state": "open",
            "draft": False,
            "user": HUMAN_USER,
            "labels": self.github.pull_request["labels"] if self.github.pull_request else [],
            "head": {"sha": head, "ref": "topic", "label": "ann:topic", "repo": head_repository},
            "base": {"sha": base, "ref": "main", "repo": {"id": 1}},
            **fields,
        }
        origin.run_git("update-ref", "refs/pull/7/head", head)
        self.update_merge_ref()
        return self

    def update_merge_ref(self):
        self.origin.run_git("switch", "-q", "--detach", "main")
        self.origin.run_git("update-ref", "refs/pull/7/merge", self.origin.merge("topic"))
        self.origin.run_git("switch", "-q", "main")

    def create_checkout(self, ref="refs/pull/7/merge", options=("--depth=1",)):
        """Fetch `ref` into a new repository, like actions/checkout with `persist-credentials: false`."""
        checkout = Repo.create(Path(tempfile.mkdtemp(dir=self.temp_directory), "work"))
        checkout.run_git("remote", "add", "origin", self.origin.path.as_uri())
        checkout.run_git("fetch", "-q", "--no-tags", *options, "origin", f"+{ref}:refs/remotes/run")
        checkout.run_git("checkout", "-q", "refs/remotes/run")
        checkout.run_git("remote", "set-url", "origin", self.remote_url)
        return checkout

    def build_event(self, action="synchronize", **fields):
        return json.loads(json.dumps({"action": action, "pull_request": self.github.pull_request, **fields}))

    def build_environment(self, checkout, event_name="pull_request", event=None):
        runner_temp = Path(tempfile.mkdtemp(dir=self.temp_directory))
        (runner_temp / "event.json").write_text(json.dumps(self.build_event() if event is None else event))
        for file in ("summary", "output"):
            (runner_temp / file).touch()
        return {
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(runner_temp / "event.json"),
            "GITHUB_SHA": checkout.run_git("rev-parse", "HEAD"),
            "GITHUB_WORKSPACE": str(checkout.path),
            "GITHUB_STEP_SUMMARY": str(runner_temp / "summary"),
            "GITHUB_OUTPUT": str(runner_temp / "output"),
            "RUNNER_TEMP": str(runner_temp),
        }

    def run(self, *options, checkout=None, event_name="pull_request", event=None, env=None, status=0):
        """Run `jitrisk github`, assert that it exits with `status`, and return its `JobResult`."""
        checkout = checkout or self.create_checkout()
        environment = self.build_environment(checkout, event_name, event) | (env or {})
        self.github.calls.clear()
        return read_job_result(
            checkout.run_jitrisk("github", *options, env=environment, status=status), environment
        )


def read_job_result(process, environment):
    """Return the log, summary and outputs of `process`, and assert that none contains the token."""
    summary, output = (Path(environment[f"GITHUB_{name}"]).read_text() for name in ("STEP_SUMMARY", "OUTPUT"))
    result = JobResult(
        process.stdout + process.stderr, summary, dict(line.split("=", 1) for line in output.splitlines())
    )
    assert TOKEN not in result.log + summary + output
    return result


def strip_range_names(report):
    """Return the JSON `report` without `base_name` and `head_name`, which depend on the caller."""
    return {key: value for key, value in report.items() if not key.endswith("_name")}


class RenderedMarkdown(HTMLParser):
    """Markdown rendered by GitHub's cmark-gfm, parsed into tags, links, code spans, list items and text."""

    def __init__(self, markdown):
        super().__init__()
        self.html = cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)
        self.tags, self.links, self.code_spans, self.items = set(), [], [], []
        self.text = self.prose = ""  # `prose` excludes code spans, where GitHub ignores mentions.
        self._open_tags = set()
        self.feed(self.html)
        self.items = [item.strip() for item in self.items]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open_tags.add(tag)
        if tag == "a":
            self.links.append(dict(attributes)["href"])
        elif tag == "li":
            self.items.append("")
        elif tag == "br":
            self.handle_data("\n")

    def handle_endtag(self, tag):
        self._open_tags.discard(tag)

    def handle_data(self, data):
        self.text += data
        if "code" in self._open_tags:
            self.code_spans.append(data)
        else:
            self.prose += data
        if "li" in self._open_tags:
            self.items[-1] += data
