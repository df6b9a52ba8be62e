"""Options that several research commands share."""

import argparse
from pathlib import Path

from jitrisk.history.szz.fixes import GAP_DAYS
lazy from jitrisk.research.dataset.rules import RULE_NAMES

_MAX_DAYS = 36_500


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        metavar="RULES",
        help=f"switch rules off: {', '.join(RULE_NAMES)}",
    )
    parser.add_argument(
        "--gap",
        type=parse_days,
        default=GAP_DAYS,
        metavar="DAYS",
        help="how long a defect takes to show, for deleted-soon and too-recent (default: %(default)s)",
    )


def parse_days(text: str) -> int:
    if not text.isdecimal() or int(text) > _MAX_DAYS:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of days from 0 to {_MAX_DAYS}")
    return int(text)


def parse_image_path(text: str) -> str:
    if get_image_format(text) not in ("png", "svg", "pdf"):
        raise argparse.ArgumentTypeError(f"the name '{text}' must end in .png, .svg or .pdf")
    return text


def get_image_format(path: str) -> str:
    return Path(path).suffix[1:].lower()
