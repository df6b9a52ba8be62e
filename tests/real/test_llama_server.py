"""Runs `--review` against llama.cpp's server. The model is tiny, so this proves the protocol and not the quality."""

import subprocess
import time

import pytest
import requests

KEY = "test-key-0123456789"
SERVER_URL = "http://127.0.0.1:8080"  # The network namespace is private, so the port is free.
OPTIONS = ("--review", "--reviewer-url", f"{SERVER_URL}/v1", "--reviewer-model", "local")
CODE = "def compute_mean(values):\n    return sum(values) / len(values)\n"


@pytest.fixture(scope="module")
def llama_server(tools_directory):
    options = f"--ctx-size 4096 --parallel 1 --threads 1 --n-predict 600 --temp 0 --api-key {KEY}".split()
    command = ["llama-server", "--model", tools_directory / "smollm2.gguf", "--port", "8080", *options]
    with subprocess.Popen(command) as process:
        try:
            while not is_server_ready():
                assert process.poll() is None
                time.sleep(0.2)
            yield
        finally:
            process.kill()


def is_server_ready():
    try:
        return requests.get(f"{SERVER_URL}/health").ok
    except requests.ConnectionError:
        return False


def test_structured_answer_is_accepted(llama_server, repo):
    repo.commit("Add the mean", {"stats.py": CODE})
    report = repo.rank(*OPTIONS, env={"JITRISK_REVIEWER_KEY": KEY, "JITRISK_REVIEWER_TIMEOUT": "1800"})
    assert report["review"], report["warnings"]
    assert (report["review"]["reviewed_lines"], report["review"]["total_lines"]) == (2, 2)
    assert all(finding["path"] == "stats.py" and finding["line"] in (1, 2) for finding in report["findings"])


@pytest.mark.parametrize(
    ("key", "copy_count", "cause"), [("wrong", 1, "HTTP 401"), (KEY, 400, "context size")]
)
def test_rejected_request_gives_the_plain_ranking(llama_server, repo, key, copy_count, cause):
    repo.commit(
        "Add", {"stats.py": "".join(f"if a{index} > 1: b{index} += {index}\n" for index in range(copy_count))}
    )
    report = repo.rank(*OPTIONS, env={"JITRISK_REVIEWER_KEY": key})
    assert report["review"] is None and report["plan"]
    assert cause in report["warnings"][-1]
