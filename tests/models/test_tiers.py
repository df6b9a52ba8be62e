"""The three tiers of the review order, and the order within each."""

import random
from itertools import groupby
from typing import NamedTuple

import pytest

from jitrisk.diff.chunking import HunkRange
from jitrisk.models.tiers import Tier, arrange_in_tiers
from support import generate_source


class FakeChunk(NamedTuple):
    path: str
    id: HunkRange
    effort: int
    collapse_reason: str | None
    dependencies: tuple = ()


def generate_chunks(rng):
    """Return chunks in a random priority order, with the collapsed ones last."""
    chunks = [
        FakeChunk(f"f{rng.randrange(5)}", HunkRange(line, 0, line, 1), rng.randint(6, 70), reason)
        for line in range(1, rng.randint(2, 60))
        for reason in [rng.choice([None, None, None, "moved"])]
    ]
    rng.shuffle(chunks)
    return sorted(chunks, key=lambda chunk: bool(chunk.collapse_reason))


@pytest.mark.parametrize("seed", range(30))
def test_each_tier_has_the_next_priorities_and_goes_by_file_and_line(seed):
    chunks = generate_chunks(random.Random(seed))
    file_ranks = {f"f{index}": -index for index in range(5)}
    groups = groupby(arrange_in_tiers(chunks, file_ranks), lambda pair: (pair[0], pair[1].collapse_reason))
    remaining_chunks = chunks
    tiers = []
    for (tier, _), pairs in groups:
        group = [chunk for _, chunk in pairs]
        expected_chunks, remaining_chunks = remaining_chunks[: len(group)], remaining_chunks[len(group) :]
        paths = [chunk.path for chunk in expected_chunks]
        get_file_rank = file_ranks.get if tier == Tier.FIRST else paths.index
        assert group == sorted(expected_chunks, key=lambda chunk: (get_file_rank(chunk.path), chunk.id))
        tiers.append(tier)
    assert remaining_chunks == []
    assert tiers == sorted(tiers, key=list(Tier).index) and tiers[0] == Tier.FIRST


def test_chunks_that_depend_on_each_other_are_each_listed_once():
    first_id, second_id = HunkRange(1, 0, 1, 1), HunkRange(9, 0, 9, 1)
    chunks = [
        FakeChunk("a", first_id, 6, None, (second_id,)),
        FakeChunk("a", second_id, 6, None, (first_id,)),
    ]
    assert sorted(chunk for _, chunk in arrange_in_tiers(chunks, {"a": 1})) == chunks


def test_definition_precedes_its_use_and_other_chunks_keep_line_order(repo):
    def generate_module(first_body, second_body, suffix=""):
        padding = generate_source(12, "constant")
        return f"def first():\n    {first_body}\n\n{padding}\ndef second():\n    {second_body}\n\n{padding}{suffix}"

    repo.commit("Start", {"app.py": generate_module("return 1", "return 2")})
    definition = "\ndef compute_total():\n    return sum(rows)\n"
    repo.commit("Edit", {"app.py": generate_module("return 3", "return compute_total()", definition)})
    plan = repo.rank()["plan"]
    assert [(chunk["function"], chunk["tier"]) for chunk in plan] == [
        ("first", "first"),
        ("compute_total", "first"),
        ("second", "first"),
    ]
