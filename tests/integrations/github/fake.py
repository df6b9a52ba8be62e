"""A fake GitHub server on loopback. It serves comments, labels, reviews, pull requests and git over HTTP.

If GitHub's OpenAPI description is available, every request and response is validated against it.
"""

import base64
import json
import os
import re
import ssl
import subprocess
import threading
import warnings
from datetime import datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema import Draft4Validator

from support import PROJECT_ROOT

OPENAPI_SPEC_PATH = PROJECT_ROOT.parent / "shared/specs/github-openapi-subset.json"
REPOSITORY = "octo/demo"
TOKEN = "ghs_made_up_for_tests"
WORKFLOW_USER = {"login": "github-actions[bot]", "type": "Bot"}
HUMAN_USER = {"login": "ann", "type": "User"}
PERMISSION_DENIED_BODY = {"message": "Resource not accessible by integration"}


class Fault(NamedTuple):
    """An injected response to the next request with `method`. A `status` of 0 drops the connection."""

    method: str
    status: int
    headers: dict = {}  # noqa: RUF012
    message: str = "Failed"
    takes_effect: bool = False  # Whether the server still applies the request.


class FakeGitHub:
    git_credentials = f"x-access-token:{TOKEN}"
    validates_openapi = True

    def __init__(self, prefix="", certificate=None):
        """`certificate` is a `trustme.LeafCert`, which enables TLS."""
        self.prefix = prefix
        self.user = WORKFLOW_USER
        self.read_only = False
        self.may_create_labels = True
        self.sign_in_page = None  # If set, a proxy answers each API request with these bytes.
        self.pull_request = None
        self.comments, self.reviews, self.faults = [], [], []
        self.events, self.pushes = [], []  # Issue events and branch activity, oldest first.
        self.uncommentable_paths = set()  # A review comment on one of these gets status 422.
        self.calls, self.git_calls, self.violations = [], [], []
        self.origin = None  # The repository served over HTTP.
        self._ids = count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler)
        self._server.github = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"
        self.api_url = self.url + prefix

    def __enter__(self):
        if self.validates_openapi and not OPENAPI_SPEC_PATH.exists():
            warnings.warn(f"OpenAPI validation is disabled: {OPENAPI_SPEC_PATH} does not exist", stacklevel=1)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        assert not self.violations, self.violations

    @property
    def writes(self):
        return [method for method, _ in self.calls if method != "GET"]

    @property
    def labels(self):
        return [label["name"] for label in self.pull_request["labels"]]

    def advance_clock(self):
        return (datetime(2026, 1, 1) + timedelta(minutes=next(self._ids))).isoformat() + "Z"

    def add_label(self, name):
        self.pull_request["labels"].append({"name": name})
        self.events.append({"event": "labeled", "label": {"name": name}, "created_at": self.advance_clock()})

    def add_comment(self, body, user=HUMAN_USER):
        self.comments.append({"id": next(self._ids), "body": body, "user": user})
        return self.comments[-1]

    def handle_api_request(self, method, target, headers, body):
        url = urlsplit(target)
        path, query = url.path.removeprefix(self.prefix), dict(parse_qsl(url.query))
        path = path.replace("/repositories/1/", f"/repos/{REPOSITORY}/")
        self.calls.append((method, path.removeprefix(f"/repos/{REPOSITORY}")))
        assert url.path.startswith(self.prefix)
        assert headers["Accept"] == "application/vnd.github+json"
        assert headers["X-GitHub-Api-Version"] == "2022-11-28"
        assert headers["User-Agent"].startswith("jitrisk/")
        operation = _validate_request(method, path, query, body) if self.validates_openapi else None
        fault = next((fault for fault in self.faults if fault.method == method), None)
        if fault:
            self.faults.remove(fault)
            if fault.takes_effect:
                self._route_request(*self.calls[-1], query, body)
            return fault.status, fault.headers, {"message": fault.message}
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if self.read_only and method != "GET":
            return 403, {}, PERMISSION_DENIED_BODY
        status, response = self._route_request(*self.calls[-1], query, body)
        links = {}
        if method == "GET" and isinstance(response, list):
            size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
            if len(response) > size * page:
                next_page_url = (
                    f"{self.api_url}/repositories/1{self.calls[-1][1]}?per_page={size}&page={page + 1}"
                )
                links = {"Link": f'<{next_page_url}>; rel="next"'}
            response = response[size * (page - 1) : size * page]
        return status, links, _validate_response(operation, status, response)

    def _route_request(self, method, path, query, body):
        if len((body or {}).get("body", "")) > 65_536:
            return 422, {"message": "Body is too long"}
        number = str(self.pull_request["number"]) if self.pull_request else "7"
        match method, *path.split("/")[1:]:
            case "GET", "user":
                return (403, PERMISSION_DENIED_BODY) if self.user["type"] == "Bot" else (200, self.user)
            case "GET", "pulls":
                is_match = (query["state"], query["head"]) == (
                    self.pull_request["state"],
                    self.pull_request["head"]["label"],
                )
                return 200, [self.pull_request] * is_match
            case "GET", "pulls", item_id if item_id == number:
                return 200, self.pull_request
            case "GET", "issues", item_id, "comments" if item_id == number:
                return 200, self.comments
            case "POST", "issues", item_id, "comments" if item_id == number:
                return 201, self.add_comment(body["body"], self.user)
            case _, "issues", "comments", item_id:
                [comment] = [comment for comment in self.comments if comment["id"] == int(item_id)]
                assert comment["user"] == self.user, "modified another user's comment"
                if method == "DELETE":
                    self.comments.remove(comment)
                    return 204, None
                comment["body"] = body["body"]
                return 200, comment
            case "POST", "issues", item_id, "labels" if item_id == number:
                if not self.may_create_labels:
                    return 403, PERMISSION_DENIED_BODY
                self.add_label(*body["labels"])
                return 200, self.pull_request["labels"]
            case "DELETE", "issues", item_id, "labels", name if (
                item_id == number and unquote(name) in self.labels
            ):
                self.pull_request["labels"].remove({"name": unquote(name)})
                return 200, self.pull_request["labels"]
            case "GET", "issues", item_id, "events" if item_id == number:
                return 200, self.events
            case "GET", "activity" if self.pushes is not None:
                return 200, self.pushes[::-1] * (
                    query["ref"] == f"refs/heads/{self.pull_request['head']['ref']}"
                )
            case "GET", "pulls", item_id, "reviews" if item_id == number:
                return 200, [review for review, _ in self.reviews]
            case "POST", "pulls", item_id, "reviews" if item_id == number:
                assert (body["event"], body["commit_id"]) == ("COMMENT", self.pull_request["head"]["sha"])
                if self.uncommentable_paths & {comment["path"] for comment in body["comments"]}:
                    return 422, {"message": "Unprocessable Entity", "errors": ["Diff is too large"]}
                if not all(map(self._is_line_in_diff, body["comments"])):
                    return 422, {"message": "Unprocessable Entity", "errors": ["Line could not be resolved"]}
                review = {"id": next(self._ids), "body": body["body"], "user": self.user}
                self.reviews.append((review, body["comments"]))
                return 200, review
        return 404, {"message": "Not Found"}

    def _is_line_in_diff(self, comment):
        commit_range = f"{self.pull_request['base']['ref']}...{self.pull_request['head']['sha']}"
        patch = self.origin.run_git("--literal-pathspecs", "diff", commit_range, "--", comment["path"])
        sign = {"LEFT": "-", "RIGHT": r"\+"}[comment["side"]]
        hunks = re.findall(rf"^@@ [^@]*?{sign}(\d+)(?:,(\d+))? ", patch, re.MULTILINE)
        return any(0 <= comment["line"] - int(start) < int(size or 1) for start, size in hunks)

    def handle_git_request(self, method, target, headers, data):
        """Serve a private repository. Like GitHub, require exactly one `Authorization` header."""
        auth_headers = headers.get_all("Authorization") or []
        self.git_calls.append(auth_headers)
        if fault := next((fault for fault in self.faults if fault.method == "git"), None):
            return fault.status, fault.headers, b""
        if [header.split()[-1] for header in auth_headers] != [encode_git_credentials(self.git_credentials)]:
            return 400 if len(auth_headers) > 1 else 401, {}, b""
        url = urlsplit(target)
        environment = {
            "GIT_PROJECT_ROOT": str(self.origin.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path.removeprefix(f"/{REPOSITORY}"),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": method,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        result = subprocess.run(
            ["git", "http-backend"], input=data, env=os.environ | environment, capture_output=True
        )
        raw_headers, _, body = result.stdout.partition(b"\r\n\r\n")
        return 200, dict(line.split(": ", 1) for line in raw_headers.decode().splitlines()), body


def encode_git_credentials(credentials=FakeGitHub.git_credentials):
    return base64.b64encode(credentials.encode()).decode()


class _RequestHandler(BaseHTTPRequestHandler):
    def handle_request(self):
        github = self.server.github
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if self.path.startswith(f"/{REPOSITORY}/"):
                status, headers, response = github.handle_git_request(
                    self.command, self.path, self.headers, data
                )
            elif github.sign_in_page is not None:
                status, headers, response = 200, {"Content-Type": "text/html"}, github.sign_in_page
            else:
                body = json.loads(data) if data else None
                status, headers, value = github.handle_api_request(
                    self.command, self.path, self.headers, body
                )
                response = b"" if value is None else json.dumps(value).encode()
        except Exception as error:
            github.violations.append(f"{self.command} {self.path}: {error!r}")
            status, headers, response = 400, {}, b""
        if status:
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(response)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_request

    def log_message(self, *args):
        pass


@cache
def _load_openapi_paths():
    """Return the description's `paths`, with `$ref` resolved and `nullable` converted to JSON Schema."""
    document = json.loads(OPENAPI_SPEC_PATH.read_text(encoding="utf-8"))

    def resolve_references(node):
        if isinstance(node, list):
            return [resolve_references(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            return resolve_references(document["components"][kind][name])
        node = {
            key: resolve_references(value)
            for key, value in node.items()
            if key not in ("example", "examples")
        }
        return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node

    return resolve_references(document["paths"])


def _validate_request(method, path, query, body):
    """Validate the request, and return its OpenAPI operation, or None if there is no description of it."""
    if not OPENAPI_SPEC_PATH.exists() or path.endswith(("/events", "/activity")):  # Not in the spec subset.
        return None
    [operation] = [
        operations[method.lower()]
        for template, operations in _load_openapi_paths().items()
        if method.lower() in operations and re.fullmatch(re.sub("{.*?}", "[^/]+", template), path)
    ]
    assert query.keys() <= {parameter["name"] for parameter in operation.get("parameters", [])}
    if "requestBody" in operation:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        Draft4Validator(schema).validate(body)
        _fill_required_fields(schema, body)
    else:
        assert body is None
    return operation


def _validate_response(operation, status, response):
    """Return `response` with its required fields filled in, after validating it against `operation`."""
    if operation is None or status >= 400 or response is None:
        return response
    schema = operation["responses"][str(status)]["content"]["application/json"]["schema"]
    response = _fill_required_fields(schema, response)
    Draft4Validator(schema).validate(response)
    return response


def _fill_required_fields(schema, value=...):
    """Return `value` with empty values for missing required fields. Raise on a field that is not in `schema`."""
    if value is None:
        return None
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        if value is ... and {"type": "null"} in choices:
            return None
        return _fill_required_fields(choices[0], value)
    if "properties" in schema:
        provided = {} if value is ... else value
        # The description lists a few fields in `required` but not in `properties`.
        names = {*schema.get("required", ()), *provided}
        property_schemas = {name: {"type": "string"} for name in schema.get("required", ())} | schema[
            "properties"
        ]
        return {
            name: _fill_required_fields(property_schemas[name], provided.get(name, ...)) for name in names
        }
    if schema.get("type") == "array":
        return [] if value is ... else [_fill_required_fields(schema["items"], item) for item in value]
    if value is not ...:
        return value
    empty_values = {"string": "", "integer": 0, "number": 0, "boolean": False, "object": {}}
    return schema["enum"][0] if "enum" in schema else empty_values[schema["type"]]
