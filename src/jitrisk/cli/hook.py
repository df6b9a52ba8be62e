"""Install, remove or run the pre-push hook.

Once it is installed, `git push` says which of the pushed files deserve another look, and goes on.
It stops a push only if `fail_on` is set in .jitrisk.yml: when the gate trips, or cannot be evaluated.
JITRISK_SKIP=1 skips it.

examples:
  jitrisk hook install      rank every push from now on
  jitrisk hook uninstall    put back what was there
  jitrisk hook run          see what a push of this branch would print
"""

import os
import sys
from argparse import ArgumentParser, Namespace
lazy from traceback import format_exception

from jitrisk.cli.main import describe_error
from jitrisk.cli.progress import display_progress
from jitrisk.cli.startup import optimize_for_latency
from jitrisk.errors import JitriskError
from jitrisk.git.repo import Repo
from jitrisk.text import decode, sanitize_line
lazy from jitrisk import config
lazy from jitrisk.git.hooks import find_hooks_directory
lazy from jitrisk.git.target import resolve_target
lazy from jitrisk.integrations.hook import install, managers, pre_commit, push, worker
lazy from jitrisk.integrations.hook.gate_detection import is_gate_set
lazy from jitrisk.integrations.hook.run import UNEVALUATED_GATE_CAUSE, check_push, print_stop_message
lazy from jitrisk.ranking.pipeline import rank_target
lazy from jitrisk.reporters import terminal
lazy from jitrisk.reporters.console import Console, print_warnings

_MAX_FIRST_REPORT_ATTEMPTS = 10


def configure_parser(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="{install,uninstall,run}")
    actions.add_parser("install", help="install it, warm the cache and show a first report")
    actions.add_parser("uninstall", help="remove it, and restore the hook that was there")
    add = actions.add_parser("run", help="what the hook runs: reads git's lines from its input").add_argument
    add("remote", nargs="?", default="origin", help="the remote's name or URL (default: origin)")
    add("url", nargs="?", help="not used; git passes it")
    add("--gate-status", type=int, default=1, metavar="N", help="exit status if the gate trips (default: 1)")


def run_command(args: Namespace) -> int:
    if args.action == "run":
        is_blocked = _run_hook(args.remote)
        return int(args.gate_status) if is_blocked else 0

    with Repo() as repo:
        if args.action == "uninstall":
            _print_message(install.uninstall_hook(find_hooks_directory(repo).path))
            return 0
        _install_hook(repo)
        try:
            _print_first_report(repo)
        except JitriskError as error:
            print(f"jitrisk: no first report: {sanitize_line(str(error))}", file=sys.stderr)
    return 0


def run_worker() -> None:
    """Run the hook's worker. This is the entry point of its process."""
    optimize_for_latency()
    worker.main(_format_traceback if os.environ.get("JITRISK_DEBUG") else describe_error)


def _format_traceback(error: Exception) -> str:
    return "".join(format_exception(error))


def _run_hook(remote: str) -> bool:
    """Report on the push to `remote`, and return whether the gate blocks it."""
    if os.environ.get("JITRISK_SKIP", "") not in ("", "0"):
        return False
    current_push = push.build_head_push(remote)  # This stands in for the push if its description is invalid.
    try:
        if pre_commit_push := push.read_pre_commit_push():
            current_push = pre_commit_push
            return pre_commit.check_entry(current_push, run_worker)
        current_push = _read_push(remote)
        return check_push(current_push, run_worker)
    except Exception as error:
        print(f"jitrisk: this push is not ranked: {sanitize_line(describe_error(error))}", file=sys.stderr)
    is_blocked = is_gate_set(current_push)
    if is_blocked:
        print_stop_message(UNEVALUATED_GATE_CAUSE)
    return is_blocked


def _read_push(remote: str) -> push.Push:
    """Return the push from stdin. If stdin is a terminal, assume HEAD."""
    if sys.stdin.isatty():
        return push.build_head_push(remote)
    return push.parse_push(remote, decode(sys.stdin.buffer.read()))


def _install_hook(repo: Repo) -> None:
    """Install the hook. If the hooks directory must not be modified, print a snippet to add, and raise."""
    directory = find_hooks_directory(repo)
    installed_hook = managers.find_installed_hook(directory.path)
    manual_setup = managers.get_manual_setup(repo, directory)
    if manual_setup and installed_hook and manual_setup.should_restore_previous_hook:
        message = install.uninstall_hook(directory.path)
        print(sanitize_line(message.replace("\n", ". ")), file=sys.stderr)
        installed_hook = None
    if manual_setup and not installed_hook:
        print(manual_setup.snippet, flush=True)
        raise JitriskError(
            f"not installed, because {manual_setup.reason}. Add the above {manual_setup.location}."
        )
    _print_message(install.install_hook(directory.path, is_shared=manual_setup is not None))


def _print_message(message: str) -> None:
    print("\n".join(map(sanitize_line, message.split("\n"))), flush=True)


def _print_first_report(repo: Repo) -> None:
    """Print a sample report, which also warms the cache."""
    if not repo.resolve_commit("HEAD"):
        return
    with display_progress("reading history"):
        settings = config.load_settings(repo)
        ranking = rank_target(repo, resolve_target(repo), settings)
        # A change with no ranked files, such as one to the docs, gives an empty report. Try earlier commits.
        for depth in range(1, _MAX_FIRST_REPORT_ATTEMPTS):
            if ranking.files or not repo.resolve_commit(f"HEAD~{depth + 1}"):
                break
            ranking = rank_target(repo, resolve_target(repo, f"HEAD~{depth}"), settings)
    print("\n" + terminal.render_ranking(ranking, Console(sys.stdout)), end="", flush=True)
    print_warnings(ranking.warnings)
