"""Reviewers for tests: a command and a loopback endpoint that both give scripted answers."""

import json
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_SCRIPT_PRELUDE = """\
import json, os, random, re, sys, time
prompt = sys.stdin.read()
record = dict(prompt=prompt, arguments=sys.argv[1:], directory=os.getcwd(), files=os.listdir(), env=dict(os.environ))
with open({log_path!r}, "a") as log:
    log.write(json.dumps(record) + "\\n")
added_lines = [
    (section.partition("\\n")[0], int(number), text)
    for section in prompt.split("\\n## File ")[1:]
    for number, text in re.findall(r"(?m)^(\\d+) \\+ (.*)", section)
]
"""
# Reports each added line that has a marker such as `defect(0.9)`.
_MARKER_SCRIPT = """\
findings = [
    dict(path=path, line=line, probability=float(match[1]), text=f"suspect {line} of {path}")
    for path, line, text in added_lines
    if (match := re.search(r"defect\\(([\\d.]+)\\)", text))
]
print(json.dumps(dict(findings=findings, probability=0.8 if findings else 0.1)))
"""


class ScriptedCommand:
    """A reviewer command that logs each call, and then runs the Python code `script`."""

    def __init__(self, directory, script=_MARKER_SCRIPT):
        self._log_path, script_path = directory / "calls.jsonl", directory / "reviewer.py"
        self._log_path.write_text("")
        script_path.write_text(_SCRIPT_PRELUDE.format(log_path=str(self._log_path)) + script)
        self.command = shlex.join([sys.executable, "-IS", str(script_path)])
        self.options = ("--review", "--reviewer-command", self.command)

    def pop_calls(self):
        calls = list(map(json.loads, self._log_path.read_text().splitlines()))
        self._log_path.write_text("")
        return calls


def build_completion(content, finish_reason="stop", refusal=None):
    """Return a successful response for `FakeEndpoint.responses`."""
    message = {"role": "assistant", "content": content and json.dumps(content), "refusal": refusal}
    return 200, {}, {"choices": [{"index": 0, "finish_reason": finish_reason, "message": message}]}


class FakeEndpoint(ThreadingHTTPServer):
    """Answers with each of `responses`, a status, headers and a body, and then repeats the last. None never answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.options = ("--review", "--reviewer-url", self.url, "--reviewer-model", "tiny")
        self.responses = [build_completion({"probability": 0.1, "findings": []})]
        self.requests = []
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "headers": self.headers, "body": body})
        responses = self.server.responses
        response = responses.pop(0) if responses[1:] else responses[0]
        if response is None:
            self.server.stopped.wait()
            return
        status, headers, document = response
        content = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
