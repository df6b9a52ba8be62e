"""A notation for test cases: one text in which each change is written as «old|new»."""

import re

_CHANGE_MARKER = re.compile("«([^|]*)\\|([^»]*)»")


def expand_markers(marked_source):
    """Return the old and the new version of `marked_source`."""
    return _CHANGE_MARKER.sub(r"\1", marked_source), _CHANGE_MARKER.sub(r"\2", marked_source)
