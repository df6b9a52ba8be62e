"""Serve coding agents over the Model Context Protocol, on stdin and stdout.

The tools only read: `rank`, `explain`, and `next_places`, which gives the riskiest chunks with their code.
It needs the `mcp` extra. An agent's program starts it; docs/agents.md shows how to register it.

examples:
  jitrisk mcp                 this repository
  jitrisk -C ~/src/shop mcp   for a client that starts its servers in another directory
"""

from argparse import ArgumentParser, Namespace

from jitrisk.cli.main import describe_error
lazy from jitrisk.integrations.mcp.server import run_server


def configure_parser(parser: ArgumentParser) -> None:
    """Add no arguments: each tool call specifies the change to rank."""


def run_command(args: Namespace) -> int:
    run_server(describe_error)
    return 0
