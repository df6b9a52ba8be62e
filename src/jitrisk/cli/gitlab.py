"""Report on a merge request: what a GitLab job runs.

It reads the job's CI_* variables, fetches the history that the clone lacks and prints the ranking.
With GITLAB_TOKEN it also keeps one note up to date. Exit status: 0 done, 1 the gate tripped,
2 a wrong option, or a gate is set and the change could not be judged.

examples:
  jitrisk gitlab
  jitrisk gitlab --comment always --label "read closely"
  jitrisk gitlab --fail-on high
"""

from argparse import ArgumentParser, Namespace

from jitrisk.cli import host_options
from jitrisk.cli.main import describe_error
lazy from jitrisk.integrations.gitlab.job import GitLabJob
lazy from jitrisk.integrations.hosting.run import JobRunner


def configure_parser(parser: ArgumentParser) -> None:
    host_options.add_host_options(parser)
    parser.add_argument("--code-quality", metavar="FILE", help="also write GitLab's code quality report")


def run_command(args: Namespace) -> int:
    options = host_options.build_host_options(args)
    return JobRunner(GitLabJob(args.code_quality), options).run_job(describe_error)
