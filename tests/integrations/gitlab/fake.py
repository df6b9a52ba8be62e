"""A fake GitLab server on loopback, based on the API documentation, and a simulated GitLab CI job."""

import tempfile
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from integrations.github.fake import REPOSITORY, FakeGitHub
from integrations.github.runs import GitHubScenario

TOKEN = "glpat-made-up-for-tests"
JOB_TOKEN = "glcbt-made-up-for-tests"
JITRISK_USER = {"username": "project_5_bot_0a1b"}
HUMAN_USER = {"username": "ann"}


class FakeGitLab(FakeGitHub):
    """Stores its state in GitHub's data format, so that `GitHubScenario.push` works on it."""

    git_credentials = f"gitlab-ci-token:{JOB_TOKEN}"
    validates_openapi = False

    def __init__(self, certificate=None):
        super().__init__("/api/v4", certificate)
        self.author, self.versions = HUMAN_USER, []

    def add_comment(self, body, user=HUMAN_USER, system=False):
        assert not any(line.startswith("/") for line in body.splitlines()), (
            "GitLab would run this line as a quick action"
        )
        self.comments.append({"id": next(self._ids), "body": body, "author": user, "system": system})
        return self.comments[-1]

    def handle_api_request(self, method, target, headers, body):
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        path = url.path.removeprefix(self.prefix).removeprefix("/projects/5/merge_requests/7")
        self.calls.append((method, path))
        if fault := next((fault for fault in self.faults if fault.method == method), None):
            self.faults.remove(fault)
            if fault.takes_effect:
                self._route_request(method, path, query, body)
            return fault.status, fault.headers, {"message": fault.message}
        if headers["PRIVATE-TOKEN"] != TOKEN:
            return 401, {}, {"message": "401 Unauthorized"}
        if self.read_only and method != "GET":
            return 403, {}, {"error": "insufficient_scope"}
        status, response = self._route_request(method, path, query, body)
        response_headers = {"Content-Type": "application/json"}
        if isinstance(response, list):
            size, page = int(query.get("per_page", 20)), int(query.get("page", 1))
            if len(response) > size * page:
                response_headers["Link"] = (
                    f'<{self.url}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
                )
            response = response[size * (page - 1) : size * page]
        return status, response_headers, response

    def _route_request(self, method, path, query, body):
        match method, *path.split("/")[1:]:
            case "GET", "user":
                return 200, {"id": 9, **JITRISK_USER}
            case ("GET",):
                return 200, self._serialize_merge_request()
            case ("PUT",):
                [(field, name)] = body.items()
                if field == "add_labels":
                    self.add_label(name)
                else:
                    assert field == "remove_labels"
                    self.pull_request["labels"].remove({"name": name})
                return 200, self._serialize_merge_request()
            case "GET", "notes":
                return 200, self.comments[:: 1 if query.get("sort") == "asc" else -1]
            case "POST", "notes":
                return 201, self.add_comment(body["body"], JITRISK_USER)
            case "PUT" | "DELETE", "notes", note_id:
                [note] = [note for note in self.comments if note["id"] == int(note_id)]
                assert note["author"] == JITRISK_USER, "modified another user's note"
                if method == "DELETE":
                    self.comments.remove(note)
                    return 204, None
                note["body"] = body["body"]
                return 200, note
            case "GET", "resource_label_events":
                return 200, [{"id": 1, "action": "add", **event} for event in self.events]
            case "GET", "versions":
                return 200, self.versions[::-1]
        return 404, {"message": "404 Not found"}

    def _serialize_merge_request(self):
        pull_request = self.pull_request
        return {
            "iid": 7,
            "sha": pull_request["head"]["sha"],
            "target_branch": pull_request["base"]["ref"],
            "state": "opened" if pull_request["state"] == "open" else "closed",
            "draft": pull_request["draft"],
            "author": self.author,
            "labels": self.labels,
            "diff_refs": {"start_sha": pull_request["base"]["sha"]},
        }


class GitLabScenario(GitHubScenario):
    """Merge request 7 of project 5, from `topic` into `main`."""

    def push(self, *args, **fields):
        super().push(*args, **fields)
        self.github.versions.append(
            {
                "id": len(self.github.versions),
                "base_commit_sha": self.origin.run_git("merge-base", "main", "topic"),
                "head_commit_sha": self.github.pull_request["head"]["sha"],
                "created_at": self.github.advance_clock(),
            }
        )
        return self

    def create_runner_clone(self, pipeline_type="detached"):
        """Clone 20 commits of the pipeline's ref, as a GitLab runner does by default."""
        return self.create_checkout(
            f"refs/pull/7/{'head' if pipeline_type == 'detached' else 'merge'}", ["--depth=20"]
        )

    def build_environment(self, checkout, pipeline_type="detached"):
        gitlab, head = self.github, self.github.pull_request["head"]["sha"]
        merge_request_variables = {
            "IID": "7",
            "PROJECT_ID": "5",
            "SOURCE_PROJECT_ID": "5",
            "PROJECT_URL": f"{gitlab.url}/{REPOSITORY}",
            "EVENT_TYPE": pipeline_type,
            "SOURCE_BRANCH_NAME": "topic",
            "TARGET_BRANCH_NAME": gitlab.pull_request["base"]["ref"],
            "DIFF_BASE_SHA": gitlab.versions[-1]["base_commit_sha"],
            "SOURCE_BRANCH_SHA": "" if pipeline_type == "detached" else head,
            "TARGET_BRANCH_SHA": ""
            if pipeline_type == "detached"
            else self.origin.run_git("rev-parse", "main"),
            "LABELS": ",".join(gitlab.labels),
        }
        return {f"CI_MERGE_REQUEST_{name}": value for name, value in merge_request_variables.items()} | {
            "CI_SERVER_URL": gitlab.url,
            "CI_API_V4_URL": gitlab.api_url,
            "CI_PROJECT_ID": "5",
            "CI_PROJECT_DIR": str(checkout.path),
            "CI_COMMIT_SHA": checkout.run_git("rev-parse", "HEAD"),
            "CI_JOB_TOKEN": JOB_TOKEN,
            "GITLAB_TOKEN": TOKEN,
            "TMPDIR": tempfile.mkdtemp(dir=self.temp_directory),
        }

    def run(self, *options, pipeline_type="detached", checkout=None, env=None, status=0):
        """Run `jitrisk gitlab`, assert that it exits with `status`, and return its log."""
        checkout = checkout or self.create_runner_clone(pipeline_type)
        self.github.calls.clear()
        result = checkout.run_jitrisk(
            "gitlab",
            *options,
            env=self.build_environment(checkout, pipeline_type) | (env or {}),
            status=status,
        )
        log = result.stdout + result.stderr
        assert TOKEN not in log and JOB_TOKEN not in log
        return log

    def read_temp_files(self):
        return b"".join(
            path.read_bytes() for path in Path(self.temp_directory).glob("tmp*/**/*") if path.is_file()
        )
