"""The summary comment marks the chunks that the latest push added or changed."""

from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE


def get_comment_body(scenario):
    [comment] = scenario.github.comments
    return comment["body"]


def get_latest_push_section(scenario):
    """Return the part of the comment that precedes the full ranking."""
    return get_comment_body(scenario).partition("**The whole change**")[0]


def test_comment_marks_only_chunks_changed_by_latest_push(scenario):
    scenario.push({"src/m0.py": RISKY_CODE}).run()
    assert "Since" not in get_comment_body(scenario)
    scenario.push({"src/m3.py": LOW_RISK_CODE}).run()
    assert (
        "1 new or changed chunk" in get_latest_push_section(scenario)
        and "src/m3.py:" in get_latest_push_section(scenario)
        and "m0.py" not in get_latest_push_section(scenario)
    )
    assert "src/m0.py" in get_comment_body(scenario) and get_comment_body(scenario).count("**updated**") == 1
    body_before_rerun = get_comment_body(scenario)
    scenario.run()
    assert get_comment_body(scenario) == body_before_rerun

    scenario.origin.append("src/m5.py", LOW_RISK_CODE)
    scenario.origin.run_git("rebase", "-q", "main", "topic")
    scenario.push().run()
    assert (
        "nothing new" in get_comment_body(scenario)
        and "src/m0.py" in get_comment_body(scenario)
        and "m5.py" not in get_comment_body(scenario)
    )


def test_comment_without_stored_versions_uses_previous_head_from_event(scenario):
    scenario.push({"src/m0.py": RISKY_CODE}).run()
    scenario.github.comments[0]["body"] = "<!-- jitrisk:comment v1 -->\nOld words"
    before = scenario.origin.run_git("rev-parse", "topic")
    scenario.push({"src/m3.py": LOW_RISK_CODE})
    scenario.run(event=scenario.build_event(before=before))
    assert "src/m3.py:" in get_latest_push_section(scenario) and "m0.py" not in get_latest_push_section(
        scenario
    )


def test_missing_previous_head_shows_full_ranking_with_warning(scenario):
    scenario.push({"src/m0.py": RISKY_CODE})
    scenario.run(event=scenario.build_event(before="1" * 40))
    assert "src/m0.py" in get_comment_body(
        scenario
    ) and "1111111111, is not here to compare with" in get_comment_body(scenario)


def test_latest_push_section_lists_files_with_zero_rows(scenario):
    scenario.push({"src/m0.py": RISKY_CODE, "src/m1.py": LOW_RISK_CODE}).run("--rows=0")
    scenario.origin.run_git("switch", "-q", "topic")
    scenario.origin.run_git("restore", "--source=main", "src/m1.py")
    scenario.push({"src/m3.py": LOW_RISK_CODE}).run("--rows=0")
    assert "src/m3.py:" in get_latest_push_section(
        scenario
    ) and "Dropped from the change: `src/m1.py`." in get_latest_push_section(scenario)
