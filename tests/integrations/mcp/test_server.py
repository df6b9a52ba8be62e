"""`jitrisk mcp`, tested with the SDK's client, which also validates each response against the tool's schema."""

import asyncio
import json
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from support import BIN_DIRECTORY, generate_source
from tool_reports import format_lcov, format_sarif


def generate_function(name, lines):
    return (
        f"def {name}():\n"
        + "".join(f"    {line}\n" for line in generate_source(lines, name, True).splitlines())
        + "\n\n"
    )


def run_client_session(directory, run_checks):
    """Start a server in `directory`, and await `run_checks(call_tool, client)`.

    `call_tool` returns a tool's structured result, or its error message.
    """

    async def connect_and_run():
        server = StdioServerParameters(
            command=str(BIN_DIRECTORY / "jitrisk"), args=["mcp"], cwd=directory, env=dict(os.environ)
        )
        async with Client(server) as client:

            async def call_tool(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            await run_checks(call_tool, client)

    asyncio.run(connect_and_run())


@pytest.fixture
def topic_repo(repo_with_history):
    repo_with_history.run_git("checkout", "-qb", "topic")
    functions = "".join(
        generate_function(name, lines) for name, lines in [("parse", 20), ("load", 12), ("save", 6)]
    )
    repo_with_history.commit(
        "Add",
        {
            "src/m0.py": repo_with_history.read("src/m0.py") + functions,
            "src/m1.py": repo_with_history.read("src/m1.py") + "x = 1\n",
            "tests/test_m0.py": "def test_it():\n    assert parse()\n",
            "migrations/0002.sql": "DROP TABLE orders;\n",
        },
    )
    return repo_with_history


def test_unknown_argument_is_rejected_with_suggestion(topic_repo):
    async def run_checks(call_tool, client):
        tools = (await client.list_tools()).tools
        assert [tool.input_schema["additionalProperties"] for tool in tools] == [False] * 3
        assert "'revision' for rank. Did you mean 'revisions'?" in await call_tool("rank", revision="HEAD")
        assert "Did you mean 'paths'?" in await call_tool("next_places", path="src/m0.py")
        assert "Use one of: path, revisions" in await call_tool("explain", path="src/m0.py", zzz=1)

    run_client_session(topic_repo.path, run_checks)


def test_server_lists_read_only_tools_with_output_schemas(tmp_path):
    async def run_checks(_, client):
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["rank", "explain", "next_places"]
        assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)

    run_client_session(tmp_path, run_checks)


def test_rank_and_explain_tools_match_cli_output(topic_repo):
    async def run_checks(call_tool, _):
        cli_report, response = topic_repo.rank(), await call_tool("rank", limit=2)
        for chunk, cli_chunk in zip(response["plan"], cli_report["plan"][:2], strict=True):
            assert chunk.items() <= cli_chunk.items()
        assert (response["total_places"], response["total_files"]) == (
            len(cli_report["plan"]),
            len(cli_report["files"]),
        )
        assert response["notices"] == cli_report["notices"] != []
        assert response["tests"] == [{"path": "tests/test_m0.py", "reason": "edited in this change"}]
        assert response["set_aside"] == "1 test" and len(json.dumps(response)) < 2000

        cli_explanation = json.loads(
            topic_repo.run_jitrisk("explain", "src/m0.py", "--format", "json").stdout
        )
        response = await call_tool("explain", path="src/m0.py")
        assert (response["level"], response["reasons"]) == (
            cli_explanation["level"],
            cli_explanation["reasons"],
        )
        assert [factor["metric"] for factor in response["factors"]] == [
            factor["metric"] for factor in cli_explanation["factors"]
        ]
        assert (await call_tool("explain", path="tests/test_m0.py"))["set_aside"] == "test"

    # Paths are relative to the repository root, even if the server starts in a subdirectory.
    run_client_session(topic_repo.path / "src", run_checks)


def test_next_places_returns_each_line_once_within_budget(topic_repo):
    async def run_checks(call_tool, _):
        plan = [cli_chunk for cli_chunk in topic_repo.rank()["plan"] if not cli_chunk["fold"]]
        start = 1
        received_chunks = []
        while start:
            response = await call_tool("next_places", start=start, lines=32)
            assert sum(len(chunk["code"].split("\n")) for chunk in response["places"]) <= 32
            received_chunks += response["places"]
            assert response["places_left"] == len(plan) - len(received_chunks)
            start = response["next"]
        assert [chunk["rank"] for chunk in received_chunks] == [cli_chunk["rank"] for cli_chunk in plan]
        added_lines = [
            line for chunk in received_chunks for line in chunk["code"].split("\n") if line.startswith("+")
        ]
        diff_lines = topic_repo.run_git("diff", "main", "--", "src", "migrations").split("\n")
        assert sorted(added_lines) == sorted(
            line for line in diff_lines if line[:1] == "+" and line[:3] != "+++"
        )

        (truncated_chunk,) = (await call_tool("next_places", lines=2))["places"]
        full_lines = received_chunks[0]["code"].split("\n")
        assert (truncated_chunk["code"].split("\n"), truncated_chunk["lines_cut"]) == (
            full_lines[:2],
            len(full_lines) - 2,
        )

    run_client_session(topic_repo.path, run_checks)


def snapshot_git_state(repo):
    return repo.run_git("status", "--porcelain"), repo.run_git("count-objects"), repo.run_git("for-each-ref")


def test_tools_see_edits_between_calls_without_modifying_repository(topic_repo):
    async def run_checks(call_tool, _):
        async def get_ranked_paths(**arguments):
            return {file["path"] for file in (await call_tool("rank", **arguments))["files"]}

        committed_paths = await get_ranked_paths()
        topic_repo.write({"src/caf\udce9.py" if sys.platform == "linux" else "src/new.py": b"x = '\xe9'\n"})
        before = snapshot_git_state(topic_repo)
        (new_path,) = await get_ranked_paths(worktree=True)
        assert (
            await asyncio.gather(get_ranked_paths(), get_ranked_paths(base="main"))
            == [committed_paths | {new_path}] * 2
        )
        assert await get_ranked_paths(revisions="HEAD") == committed_paths
        assert "+x = '\\xe9'" in (await call_tool("next_places", worktree=True))["places"][0]["code"]
        assert (await call_tool("next_places", staged=True))["places"] == []
        assert before == snapshot_git_state(topic_repo)
        topic_repo.write({".jitrisk.yml": "critical: [src/m1.py]\n"})
        assert (await call_tool("explain", path="src/m1.py"))["level"] == "critical"

    run_client_session(topic_repo.path, run_checks)


def test_server_continues_after_reporting_errors(topic_repo):
    async def run_checks(call_tool, _):
        assert "'mian' is not a commit in this repository" in await call_tool("rank", base="mian")
        assert "is not a commit in this repository" in await call_tool("rank", revisions="--output=x")
        assert "Did you mean 'src/m0.py'?" in await call_tool("explain", path="m0.py")
        assert "outside the repository" in await call_tool("explain", path="../secret")
        assert "Start again from 1" in await call_tool("next_places", start=99)
        assert "greater than or equal to 1" in await call_tool("next_places", lines=0)
        assert (await call_tool("rank"))["plan"]

    run_client_session(topic_repo.path, run_checks)


def test_tool_call_outside_repository_returns_error(tmp_path):
    async def run_checks(call_tool, _):
        assert "-C DIR" in await call_tool("rank")

    run_client_session(tmp_path, run_checks)


def run_main(repo, setup_statement, *args):
    """Run jitrisk with `args` in a new interpreter, after executing `setup_statement`."""
    program = f"import atexit, sys; {setup_statement}; from jitrisk.cli.main import main; main()"
    return subprocess.run(
        [sys.executable, "-c", program, *args], cwd=repo.path, capture_output=True, text=True
    )


def test_missing_sdk_error_names_mcp_extra(repo):
    assert "`jitrisk[mcp]`" in run_main(repo, "sys.modules['mcp'] = None", "mcp").stderr


def test_rank_command_does_not_import_mcp_modules(topic_repo):
    loaded_modules = set(run_main(topic_repo, "atexit.register(lambda: print(*sys.modules))").stdout.split())
    assert "jitrisk.reporters.terminal" in loaded_modules
    unused_reporters = {f"jitrisk.reporters.{name}" for name in ("sarif", "codequality", "annotations")}
    assert not loaded_modules & {"mcp", "pydantic", "jitrisk.integrations.mcp", *unused_reporters}


def test_reports_are_read_from_the_root_and_mark_the_chunks(topic_repo):
    line = topic_repo.read("src/m1.py").count("\n")
    topic_repo.write(
        {
            "out/lcov.info": format_lcov("src/m1.py", uncovered=[line]),
            "out/lint.sarif": format_sarif(("src/m1.py", line, line, "unused")),
        }
    )

    async def run_checks(call_tool, _):
        reports = {"coverage": ["out/lcov.info"], "findings": ["out/lint.sarif"]}
        first_chunk, second_chunk = (await call_tool("rank", **reports))["plan"][:2]
        assert first_chunk["reasons"] == [f"line {line}, lint: unused", f"line {line} ran in no test"]
        assert first_chunk["uncovered_lines"] == [line] and "uncovered_lines" not in second_chunk
        assert (await call_tool("next_places", **reports))["places"][0]["uncovered_lines"] == [line]

    run_client_session(topic_repo.path / "src", run_checks)
