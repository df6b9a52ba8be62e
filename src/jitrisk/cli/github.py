"""Report on a pull request: what the Action runs on GitHub, Gitea and Forgejo.

It reads the runner's GITHUB_* variables and GITHUB_TOKEN, fetches the history that the checkout
lacks, writes the job summary and keeps one comment up to date. Exit status: 0 done, 1 the gate
tripped, 2 a wrong option, or a gate is set and the change could not be judged.

examples:
  jitrisk github
  jitrisk github --comment always --label "read closely"
  jitrisk github --fail-on high
"""

from argparse import ArgumentParser, Namespace

from jitrisk.cli import host_options
from jitrisk.cli.host_options import add_choice_option, parse_count
from jitrisk.cli.main import describe_error
lazy from jitrisk.integrations.github.job import GitHubJob
lazy from jitrisk.integrations.hosting.run import JobRunner


def configure_parser(parser: ArgumentParser) -> None:
    host_options.add_host_options(parser)
    add_choice_option(parser, "--annotations", "auto", "true", "false", help="auto: when it cannot comment")
    parser.add_argument(
        "--review-comments",
        type=parse_count,
        default=0,
        metavar="N",
        help="in up to N flagged files (default: 0)",
    )


def run_command(args: Namespace) -> int:
    options = host_options.build_host_options(args)._replace(
        annotation_mode=args.annotations, max_review_comments=args.review_comments
    )
    return JobRunner(GitHubJob(), options).run_job(describe_error)
