"""The `--fail-on` option, which several commands share."""

from argparse import ArgumentTypeError

from jitrisk.settings import parse_gate

GATE_HELP = "exit 1 on high, medium, critical, notice or untested, or several with commas between; or never"


def parse_gate_option(text: str) -> str:
    try:
        # Reject an empty value: an unset variable in a script must not disable the gate.
        return parse_gate([text.strip(" ,[]") or "''"])
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
