"""jitrisk's `NamedTuple` behaves as the standard library's does."""

import copy
import pickle
import typing

import pytest

from jitrisk.named_tuple import NamedTuple


class Interval(NamedTuple):
    start: int
    end: int = 0
    label: str = ""

    @property
    def length(self):
        return self.end - self.start


StandardInterval = typing.NamedTuple("Interval", [("start", int), ("end", int), ("label", str)])  # noqa: UP014


def test_instance_equals_its_standard_counterpart():
    interval, expected = Interval(1, end=4), StandardInterval(1, 4, "")
    assert (interval, hash(interval), repr(interval)) == (expected, hash(expected), repr(expected))
    assert (interval._fields, interval._asdict()) == (expected._fields, expected._asdict())
    assert (interval.start, interval.end, interval.label, interval.length) == (1, 4, "", 3)


def test_copies_keep_the_class():
    interval = Interval._make([1, 4, "a"])
    copies = [pickle.loads(pickle.dumps(interval)), interval._replace(), copy.replace(interval)]
    assert [(type(item), item) for item in copies] == [(Interval, interval)] * 3
    assert interval._replace(end=9) == (1, 9, "a")


def test_class_pattern_matches_fields_by_position():
    match Interval(1, 4):
        case Interval(start, end):
            assert (start, end) == (1, 4)
        case _:
            pytest.fail("the class pattern did not match")


@pytest.mark.parametrize(
    "call",
    [
        Interval,
        lambda: Interval(1, size=2),
        lambda: Interval._make([1]),
        lambda: Interval(1)._replace(size=2),
    ],
)
def test_missing_or_unknown_field_raises_type_error(call):
    with pytest.raises(TypeError):
        call()


@pytest.mark.parametrize("name", ["start", "size"])
def test_instance_is_immutable(name):
    with pytest.raises(AttributeError):
        setattr(Interval(1), name, 2)


def test_required_field_cannot_follow_a_default():
    with pytest.raises(TypeError, match="without a default follows"):

        class Invalid(NamedTuple):
            first: int = 0
            second: int
