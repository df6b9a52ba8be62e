"""The options that name other tools' reports, which the ranking commands and the CI jobs share."""

from argparse import ArgumentParser


def add_report_options(parser: ArgumentParser) -> None:
    descriptions = {
        "--coverage": "mark changed lines that no test ran, from LCOV, Cobertura, JaCoCo, Clover or Go",
        "--findings": "read first the changed lines that have a result in this SARIF report",
    }
    for option, description in descriptions.items():
        parser.add_argument(
            option, action="append", default=[], metavar="FILE", help=f"{description} (repeatable)"
        )
