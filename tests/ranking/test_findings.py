"""`apply_findings`, which raises the chunks on which another tool or reviewer reports something."""

import io
import random

import pytest

import jitrisk
from jitrisk.models.tiers import Tier
from jitrisk.ranking.findings import Finding, apply_findings
from jitrisk.reporters import json, markdown, terminal
from jitrisk.reporters.console import Console
from support import generate_source

FILE_COUNT = 24


@pytest.fixture(scope="module")
def ranking(history_template, tmp_path_factory):
    """The ranking of a change with a chunk in each of many files, and one that only adds a comment."""
    repo = history_template.copy(tmp_path_factory.mktemp("findings") / "repo")
    files = {
        f"src/new{index}.py": generate_source(4 + index % 5, f"n{index}", branchy=index < 8)
        for index in range(FILE_COUNT)
    }
    repo.commit("Add", {**files, "src/m1.py": "# A comment\n" + repo.read("src/m1.py") + "x = 1\n"})
    return jitrisk.rank(repo.path, "HEAD", commits=False)


def create_finding(chunk, text="len can be 0", probability=None):
    return Finding(chunk.path, chunk.line, "lint", text, probability)


def test_finding_expands_a_collapsed_chunk_and_moves_it_to_the_start(ranking):
    last_chunk = ranking.plan[-1]
    assert last_chunk.collapse_reason
    result = apply_findings(ranking, [create_finding(last_chunk)])
    first_chunk = result.plan[0]
    assert (first_chunk.path, first_chunk.tier, first_chunk.collapse_reason) == ("src/m1.py", "first", None)
    assert first_chunk.reasons[0] == "line 1, lint: len can be 0"
    assert json.serialize_ranking(result)["findings"] == [
        {"path": "src/m1.py", "line": 1, "source": "lint", "text": "len can be 0", "probability": None}
    ]


def test_finding_on_an_unchanged_line_or_file_is_dropped(ranking):
    findings = [Finding("src/m1.py", 20, "lint", "old"), Finding("src/m2.py", 1, "lint", "old")]
    assert apply_findings(ranking, findings) == ranking


def test_findings_without_text_order_their_chunks_by_probability_and_show_nothing(ranking):
    unlikely_chunk, likely_chunk = ranking.plan[-3:-1]
    findings = [create_finding(unlikely_chunk, None, 0.2), create_finding(likely_chunk, None, 0.7)]
    result = apply_findings(ranking, findings)
    assert [chunk.path for chunk in result.start[:2]] == [likely_chunk.path, unlikely_chunk.path]
    assert (result.findings, result.plan[0].reasons) == ((), likely_chunk.reasons)


def test_estimates_are_summed_and_weighed_against_effort(ranking):
    first, second, large = ranking.plan[:3]
    efforts = {first.rank: 10, second.rank: 10, large.rank: 60}
    plan = tuple(chunk._replace(effort=efforts.get(chunk.rank, chunk.effort)) for chunk in ranking.plan)
    estimates = [(first, 0.3), (second, 0.2), (second, 0.25), (large, 0.5)]
    findings = [create_finding(chunk, "text", probability) for chunk, probability in estimates]
    result = apply_findings(ranking._replace(plan=plan), findings)
    assert [(chunk.path, chunk.id) for chunk in result.plan[:3]] == [
        (chunk.path, chunk.id) for chunk in (second, first, large)
    ]


def test_estimates_for_all_chunks_do_not_put_them_all_in_the_first_tier(ranking):
    findings = [create_finding(chunk, None, chunk.rank / 100) for chunk in ranking.plan]
    assert apply_findings(ranking, findings).plan[-1].tier is not Tier.FIRST


@pytest.mark.parametrize("seed", range(10))
def test_findings_lower_no_tier_and_change_no_level(ranking, seed):
    rng = random.Random(seed)
    findings = [
        create_finding(chunk, rng.choice([None, "text"]), rng.choice([None, rng.random()]))
        for chunk in rng.choices(ranking.plan, k=8)
    ]
    result = apply_findings(apply_findings(ranking, findings[:4]), findings[2:])
    tier_indexes = {(chunk.path, chunk.id): list(Tier).index(chunk.tier) for chunk in result.plan}
    assert all(tier_indexes[chunk.path, chunk.id] <= list(Tier).index(chunk.tier) for chunk in ranking.plan)
    assert list(tier_indexes.values()) == sorted(tier_indexes.values())
    assert [chunk.rank for chunk in result.plan] == [chunk.rank for chunk in ranking.plan]
    assert [(file.path, file.level) for file in result.files] == [
        (file.path, file.level) for file in ranking.files
    ]
    assert sorted(map(repr, result.findings)) == sorted({repr(item) for item in findings if item.text})


def test_findings_of_one_chunk_are_grouped_by_text_and_limited(ranking):
    findings = [Finding("src/new4.py", line, "lint", "too long") for line in (1, 2, 3, 6)]
    findings += [Finding("src/new4.py", 7, "lint", f"rule\n{index}") for index in range(500)]
    assert apply_findings(ranking, findings).plan[0].reasons == (
        "lines 1-3, 6, lint: too long",
        "line 7, lint: rule 0",
        "499 more findings",
    )


def test_short_reports_show_a_finding_in_the_last_file_as_plain_text(ranking):
    result = apply_findings(ranking, [create_finding(ranking.plan[-1], "<img> @ann \x1b[2J")])
    text = terminal.render_ranking(result, Console(io.StringIO()))
    assert "; 1 finding\n" in text
    assert "line 1, lint: <img> @ann \\x1b[2J" in text
    expanded_text = markdown.render_ranking(result).partition("<details")[0]
    assert "lint: \\<img\\> @\u200bann \\\\x1b\\[2J" in expanded_text
