"""The options that `jitrisk github` and `jitrisk gitlab` share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from jitrisk.cli.gate import GATE_HELP, parse_gate_option
from jitrisk.cli.report_options import add_report_options
from jitrisk.cli.review_options import add_reviewer_options
from jitrisk.errors import JitriskError
lazy from jitrisk.integrations.hosting.approval import REVIEWED_LABEL
lazy from jitrisk.integrations.hosting.host import JobOptions

_MAX_COUNT = 50


def add_host_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", metavar="PATH", help="the settings file in the target branch (default: .jitrisk.yml)")
    add(
        "--rows",
        type=parse_count,
        default=5,
        metavar="N",
        help="files to list before the collapsed rest (default: 5)",
    )
    add_choice_option(parser, "--comment", "high", "always", "never", help="when to post one (default: high)")
    add_choice_option(parser, "--readers", "false", "true", help="name recent authors (default: false)")
    add("--label", metavar="NAME", help="carried while a file is high or critical")
    add_report_options(parser)
    add("--low-risk-label", metavar="NAME", help="carried while the change is low risk")
    add("--fail-on", type=parse_gate_option, metavar="GATE", help=GATE_HELP)
    add(
        "--review",
        nargs="?",
        type=str.lower,
        choices=("false", "true"),
        const="true",
        help="have a language model read the change",
    )
    add_reviewer_options(parser)


def build_host_options(args: Namespace) -> JobOptions:
    if args.low_risk_label and args.low_risk_label.lower() in (REVIEWED_LABEL, (args.label or "").lower()):
        raise JitriskError(
            f"invalid --low-risk-label '{args.low_risk_label}': that label has another meaning. Choose another name."
        )
    return JobOptions(
        config_path=args.config,
        row_count=args.rows,
        comment_mode=args.comment,
        show_readers=args.readers == "true",
        label=args.label,
        low_risk_label=args.low_risk_label,
        fail_on=args.fail_on,
        coverage=tuple(args.coverage),
        findings=tuple(args.findings),
        reviewer_choices=(args.reviewer_command, args.reviewer_url, args.reviewer_model)
        if args.review == "true"
        else None,
    )


def add_choice_option(parser: ArgumentParser, name: str, default: str, *alternatives: str, help: str) -> None:
    """Add the case-insensitive option `name`, whose value is `default` or one of `alternatives`."""
    parser.add_argument(name, type=str.lower, choices=[default, *alternatives], default=default, help=help)


def parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) > _MAX_COUNT:
        raise ArgumentTypeError(f"'{text}' is not a whole number from 0 to {_MAX_COUNT}")
    return int(text)
