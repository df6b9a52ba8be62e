"""Print the test files to run first for a change, one path per line, most likely to matter first.

It orders tests, and does not replace the whole suite. It takes the ranges of `jitrisk rank`.
The paths are relative to the working directory, and are all in one language, so that one runner
accepts them. With nothing to suggest, it prints nothing and exits with 0.

examples:
  pytest $(jitrisk tests)                 this branch against its base
  pytest $(jitrisk tests --worktree)      the uncommitted changes
  jitrisk tests -n 3 --reasons            the first three, and why
  jitrisk tests --language javascript -z | xargs -0 -r npx vitest run
"""

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence

from jitrisk.cli.rank import add_target_options, open_target
from jitrisk.languages.runnable_tests import TEST_LANGUAGES, get_test_language
from jitrisk.text import encode, format_count, sanitize_line
lazy from jitrisk.diagnostics import Uncalibrated
lazy from jitrisk.ranking.messages import format_diagnostic
lazy from jitrisk.ranking.pipeline import rank_target
lazy from jitrisk.ranking.results import Ranking
lazy from jitrisk.ranking.suggested_tests.records import SuggestedTest
lazy from jitrisk.reporters import json
lazy from jitrisk.reporters.console import print_warnings

DEFAULT_TEST_COUNT = 10
# Programs read an argument that starts with one of these as an option, or as a file of arguments.
_OPTION_PREFIXES = ("-", "+", "@")
_OPTION_AFTER_SPACE = r"\s[-+@]"
_NULL_HINT = "Use `jitrisk tests -z | xargs -0 -r RUNNER`."


def configure_parser(parser: ArgumentParser) -> None:
    parser.usage = "jitrisk tests [RANGE] [OPTIONS] [-- PATH...]"
    add_target_options(parser, formats=("terminal", "json"))
    parser.add_argument(
        "-n",
        "--max-count",
        type=_parse_count,
        default=DEFAULT_TEST_COUNT,
        metavar="N",
        help=f"print at most N files (default: {DEFAULT_TEST_COUNT})",
    )
    parser.add_argument(
        "--language",
        choices=(*TEST_LANGUAGES, "all"),
        metavar="NAME",
        help=f"{', '.join(TEST_LANGUAGES)}, or all (default: that of the first suggestion)",
    )
    line_format = parser.add_mutually_exclusive_group()
    line_format.add_argument("-z", "--null", action="store_true", help="end each path with NUL, for xargs -0")
    line_format.add_argument("--reasons", action="store_true", help="print the reason after each path")


def _parse_count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"invalid count '{text}': expected a whole number above 0")
    return int(text)


def run_command(args: Namespace) -> int:
    with open_target(args) as (repo, target, settings):
        ranking = rank_target(repo, target, settings, test_count=sys.maxsize)
    # Levels play no part in the suggestions.
    warnings = [format_diagnostic(item) for item in ranking.diagnostics if not isinstance(item, Uncalibrated)]

    # The range may be older than the work tree, or the checkout may be sparse.
    existing_tests = [
        test
        for test in ranking.tests
        if not ranking.root or os.path.isfile(os.path.join(ranking.root, test.path))
    ]
    tests = _select_language(existing_tests, args.language)[: args.max_count]
    if not tests:
        is_default_target = not (args.range or args.base or args.since or target.is_uncommitted)
        hint = " For changes that are not yet committed, add --worktree." if is_default_target else ""
        warnings.append(f"no test files to suggest: {_describe_empty_result(ranking, existing_tests)}.{hint}")
    elif not args.language:
        warnings += _describe_other_languages(existing_tests[: args.max_count])

    if args.format == "json":
        sys.stdout.write(
            json.format_document(json.serialize_test_report(ranking._replace(tests=tuple(tests))))
        )
    else:
        tests = [test._replace(path=_to_argument(test.path, ranking.root)) for test in tests]
        if args.reasons:
            _print_reasons(tests)
        elif args.null:
            sys.stdout.buffer.write(b"".join(encode(test.path) + b"\0" for test in tests))
        else:
            warnings += _print_lines([test.path for test in tests])
    print_warnings(warnings)
    return 0


def _select_language(tests: list[SuggestedTest], language: str | None) -> list[SuggestedTest]:
    if language == "all" or not tests:
        return tests
    language = language or get_test_language(tests[0].path)
    return [test for test in tests if get_test_language(test.path) == language]


def _describe_other_languages(tests: Sequence[SuggestedTest]) -> list[str]:
    """Return a message for each language of `tests` other than the first."""
    _, *other_languages = dict.fromkeys(get_test_language(test.path) for test in tests)
    return [
        f"there are also {name} tests to run. Add --language {name} to list them." for name in other_languages
    ]


def _describe_empty_result(ranking: Ranking, existing_tests: Sequence[SuggestedTest]) -> str:
    if existing_tests:
        return "the related tests are in another language. Add --language all to list them"
    if ranking.tests:
        return "the related tests are not in the work tree"
    if not ranking.files:
        return "the change has no code to rank"
    return "no test file is related to the change by history, path or content"


def _to_argument(path: str, root: str | None) -> str:
    """Return the repository `path` as a command's argument, relative to the working directory."""
    argument = os.path.relpath(os.path.join(root, path)) if root else path
    return f"./{argument}" if argument.startswith(_OPTION_PREFIXES) else argument


def _print_reasons(tests: Sequence[SuggestedTest]) -> None:
    paths = [sanitize_line(test.path) for test in tests]
    width = max(map(len, paths), default=0)
    for path, test in zip(paths, tests, strict=True):
        print(f"{path:<{width}}  {sanitize_line(test.reason)}")


def _print_lines(paths: Sequence[str]) -> list[str]:
    """Print each of `paths` that is safe in a terminal and in `$(...)`. Return warnings about the others."""
    printed_paths = []
    warnings = []
    for path in paths:
        if sanitize_line(path) != path or re.search(_OPTION_AFTER_SPACE, path):
            warnings.append(f"'{path}' is omitted, because it is not safe in a shell line. {_NULL_HINT}")
        else:
            printed_paths.append(path)
    sys.stdout.buffer.write(b"".join(encode(path) + b"\n" for path in printed_paths))
    if split_count := sum(" " in path for path in printed_paths):
        subject = format_count(split_count, "path has", "paths have")
        warnings.append(f"{subject} a space, at which `$(jitrisk tests)` would split it. {_NULL_HINT}")
    return warnings
