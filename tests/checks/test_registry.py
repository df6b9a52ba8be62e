"""Every check is declared consistently. A failure names the step in `jitrisk/checks/__init__.py` that is missing."""

import pytest

from jitrisk.checks.records import Notice, NoticeType
from jitrisk.checks.runner import CHECKS
from jitrisk.reporters.notices import format_notices
from jitrisk.settings import NOTICE_TYPES


@pytest.mark.parametrize("name", CHECKS)
def test_registered_module_defines_find_notices(name):
    assert callable(getattr(CHECKS[name].load_module(), "find_notices", None)), "see step 1"


def test_notice_types_are_named_after_the_registered_checks():
    assert {Notice(notice_type, "a.py", 1).kind for notice_type in NoticeType} == set(CHECKS), (
        "see steps 2 and 3"
    )


@pytest.mark.parametrize("notice_type", NoticeType)
def test_notice_type_has_a_message(notice_type):
    try:
        assert format_notices(Notice(notice_type, "a.py", 1, name="2"))
    except KeyError:
        pytest.fail(f"{notice_type.name} has no message: see step 3")


def test_settings_list_the_registered_checks_in_order():
    assert tuple(CHECKS) == NOTICE_TYPES, "see step 4"
