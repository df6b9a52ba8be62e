"""Parses the command line, runs the subcommand, and converts its result or error to an exit status.

To add a subcommand, write a module in this package that implements `CommandModule`, and add it to `COMMANDS`.
"""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn, Protocol

from jitrisk import __version__
from jitrisk.cli.startup import exit_process, optimize_for_latency
from jitrisk.errors import JitriskError, UnknownRevisionError, UsageError
from jitrisk.named_tuple import NamedTuple
from jitrisk.text import sanitize_line
lazy from jitrisk.cli import (
    backtest,
    dataset,
    diff,
    explain,
    github,
    gitlab,
    hook,
    hotspots,
    mcp,
    queue,
    rank,
    score,
    study,
    suggestions,
    tests,
)

_GC_THRESHOLD = 1_000_000
"""Records have no reference cycles, and at the default threshold garbage collection takes 10% of a run."""


class CommandModule(Protocol):
    """A subcommand's module. Its docstring is its help: a description, then an optional `examples:` block."""

    def configure_parser(self, parser: argparse.ArgumentParser) -> None:
        """Add the subcommand's arguments to `parser`. Set a default for `paths` to accept `-- PATH...`."""

    def run_command(self, args: argparse.Namespace) -> int:
        """Run the subcommand, and return its exit status."""


class Command(NamedTuple):
    summary: str
    load_module: Callable[[], CommandModule]
    """A function, because reading the name of a lazily imported module imports it."""
    is_interactive: bool = False
    """Whether a user waits for it at a prompt, so that start-up time matters."""
    is_research: bool = False
    """Whether the help lists it among the research commands."""


COMMANDS = {
    "rank": Command("rank the changed files (the default)", lambda: rank, is_interactive=True),
    "diff": Command("read the change in review order", lambda: diff, is_interactive=True),
    "explain": Command("show the evidence for one file's rank", lambda: explain, is_interactive=True),
    "tests": Command("list the test files to run first", lambda: tests, is_interactive=True),
    "queue": Command(
        "rank open branches: which needs care, and which hardly any?", lambda: queue, is_interactive=True
    ),
    "hotspots": Command("rank every file of a snapshot: where is it most likely to break?", lambda: hotspots),
    "hook": Command("install, remove or run the pre-push hook", lambda: hook, is_interactive=True),
    "github": Command("report on a pull request (what the Action runs)", lambda: github),
    "gitlab": Command("report on a merge request (what a GitLab job runs)", lambda: gitlab),
    "mcp": Command("serve coding agents, over the Model Context Protocol", lambda: mcp),
    "backtest": Command("measure how well the ranking would have done here", lambda: backtest),
    "dataset": Command("write a labelled, cleaned table of file changes", lambda: dataset, is_research=True),
    "score": Command("rank the rows of any table of metrics", lambda: score, is_research=True),
    "study": Command("repeat the papers' experiments", lambda: study, is_research=True),
}
_EXTRA_BY_PACKAGE = {"mcp": "mcp"} | dict.fromkeys(
    ["matplotlib", "pydriller", "scipy", "sklearn"], "research"
)
_HELP_TEMPLATE = """\
usage: jitrisk [-C DIR] [COMMAND] [OPTIONS]

Tells you which parts of a change to read first, and why. `git risk` is the same program.

commands:
{commands}

research commands:
{research_commands}

options:
  -C DIR      run as if started in DIR
  --version   show the version
  -h, --help  show this help; after a command, show that command's

examples:
  jitrisk                  this branch against its base
  jitrisk --staged         what you are about to commit
  jitrisk v1.0..v1.1       a release
  jitrisk hook install     rank every push from now on
  jitrisk backtest         would it have found our bugs?
"""
_EXIT_ERROR = 2
_EXIT_INTERRUPTED = 130  # 128 + SIGINT
_EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE


class _RaisingArgumentParser(argparse.ArgumentParser):
    """Raises `UsageError` instead of printing the usage and exiting."""

    def error(self, message: str) -> NoReturn:
        sentence = message if message.endswith("?") else message.removesuffix(".") + "."
        raise UsageError(f"{sentence} See `{self.prog} --help`.")


def main() -> NoReturn:
    # The arrays are small, so BLAS threads would only add to numpy's start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_GC_THRESHOLD)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    exit_process(run_cli(sys.argv[1:]))


def run_cli(argv: list[str]) -> int:
    """Run the command line `argv`, print any error, and return the exit status."""
    try:
        exit_status = _dispatch_command(argv)
        sys.stdout.flush()
        return exit_status
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout at exit, which would raise again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except Exception as error:
        if os.environ.get("JITRISK_DEBUG"):
            raise
        print(f"jitrisk: {sanitize_line(describe_error(error))}", file=sys.stderr)
        return _EXIT_ERROR


def describe_error(error: Exception) -> str:
    """Return a message for the user that gives the cause of `error` and the next step."""
    if isinstance(error, JitriskError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        package = str(error.name).partition(".")[0]
        if extra := _EXTRA_BY_PACKAGE.get(package):
            return f"this needs {error.name}. Install jitrisk again as `jitrisk[{extra}]`, with that extra."
        return f"this installation lacks {error.name}. Install jitrisk again."
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free disk space."
    return f"internal error ({error!r}). Please report it, with the output of a run under JITRISK_DEBUG=1."


def build_parser_options(help_text: str) -> dict[str, Any]:
    """Return keyword arguments for `ArgumentParser`. An `examples:` block in `help_text` becomes the epilog."""
    description, heading, examples = help_text.partition("examples:")
    return {
        "description": description,
        "epilog": heading + examples,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _dispatch_command(argv: list[str]) -> int:
    """Handle the global options in `argv`, then run its subcommand. The default subcommand is `rank`."""
    while argv and argv[0] == "-C":
        if len(argv) == 1:
            raise JitriskError("-C requires a directory. See `jitrisk --help`.")
        os.chdir(argv[1] or ".")
        argv = argv[2:]
    first_argument = argv[0] if argv else ""
    if first_argument == "--version":
        print(f"jitrisk {__version__}")
        return 0
    if first_argument in ("-h", "--help") or argv == ["help"]:
        print(
            _HELP_TEMPLATE.format(
                commands=_list_commands(is_research=False), research_commands=_list_commands(is_research=True)
            )
        )
        return 0
    if first_argument == "help" and argv[1] in COMMANDS:
        first_argument = argv[1]
        argv = [*argv[1:], "--help"]
    try:
        if first_argument in COMMANDS:
            return _run_subcommand(first_argument, argv[1:])
        return _run_subcommand("rank", argv)
    except (UnknownRevisionError, UsageError) as error:
        raise suggestions.add_suggestion(error, first_argument, COMMANDS) from None


def _list_commands(*, is_research: bool) -> str:
    commands = [(name, command) for name, command in COMMANDS.items() if command.is_research == is_research]
    return "\n".join(f"  {name:<10}  {command.summary}" for name, command in commands)


def _run_subcommand(name: str, arguments: list[str]) -> int:
    command = COMMANDS[name]
    if command.is_interactive:
        optimize_for_latency()
    module = command.load_module()
    parser = _RaisingArgumentParser(prog=f"jitrisk {name}", **build_parser_options(module.__doc__ or ""))
    module.configure_parser(parser)

    # As in git, the arguments after `--` are paths.
    paths: list[str] = []
    accepts_paths = parser.get_default("paths") is not None
    if accepts_paths and "--" in arguments:
        separator_index = arguments.index("--")
        paths = arguments[separator_index + 1 :]
        arguments = arguments[:separator_index]
    args, unrecognized = parser.parse_known_args(arguments, argparse.Namespace(paths=paths))
    if unrecognized:
        parser.error(suggestions.describe_unrecognized_arguments(unrecognized, parser.format_help()))
    return module.run_command(args)
