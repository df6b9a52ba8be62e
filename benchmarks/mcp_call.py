"""Times tool calls to `jitrisk mcp` with a warm cache, interleaved with runs of `jitrisk rank`.

usage: python benchmarks/mcp_call.py REPOSITORY [REVISION]

Exits 1 if the median of any tool is more than 0.2 s above that of the command.
"""

import asyncio
import json
import os
import statistics
import sys
import time

from mcp import Client, StdioServerParameters

from common import create_argument_parser, print_markdown_table
from timing import JITRISK_EXECUTABLE, time_command

RUN_COUNT = 9
MAX_OVERHEAD_SECONDS = 0.2
COMMAND_LABEL = "the command"


async def build_tool_calls(client, revision):
    """Return the arguments of each tool to time, by its name. `explain` is omitted if no file is ranked."""
    target_arguments = {"revisions": revision} if revision else {}
    arguments_by_tool = {"rank": target_arguments, "next_places": target_arguments}
    result = await client.call_tool("rank", target_arguments)
    if files := result.structured_content["files"]:
        arguments_by_tool["explain"] = target_arguments | {"path": files[0]["path"]}
    return arguments_by_tool


async def measure_calls(repository, revision):
    """Return two dictionaries by name: the median seconds of the command and each tool, and each result's bytes."""
    rank_command = [JITRISK_EXECUTABLE, "-C", repository, *([revision] if revision else [])]
    server = StdioServerParameters(
        command=JITRISK_EXECUTABLE, args=["-C", repository, "mcp"], env=dict(os.environ)
    )
    async with Client(server) as client:
        arguments_by_tool = await build_tool_calls(client, revision)
        samples_by_name = {name: [] for name in (COMMAND_LABEL, *arguments_by_tool)}
        result_sizes = {}
        for _ in range(1 + RUN_COUNT):
            samples_by_name[COMMAND_LABEL].append(time_command(rank_command))
            for tool, arguments in arguments_by_tool.items():
                start = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                samples_by_name[tool].append(time.perf_counter() - start)
                assert not result.is_error, result.content
                result_sizes[tool] = len(json.dumps(result.structured_content))
    # The first sample is a warm-up run.
    return {name: statistics.median(samples[1:]) for name, samples in samples_by_name.items()}, result_sizes


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("repository")
    parser.add_argument("revision", nargs="?")
    args = parser.parse_args()
    median_seconds, result_sizes = asyncio.run(measure_calls(args.repository, args.revision))
    rows = [[name, f"{seconds:.3f}", result_sizes.get(name, "")] for name, seconds in median_seconds.items()]
    print_markdown_table(["Call", "Seconds", "Bytes"], rows)
    return int(max(median_seconds.values()) > median_seconds[COMMAND_LABEL] + MAX_OVERHEAD_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
