"""`--review` in `rank`, `diff`, the page and the Python API."""

import json
from operator import itemgetter

import pytest

import jitrisk
from reviewer.reviewers import ScriptedCommand, build_completion
from support import generate_source


def build_function(name, statement="pass", line_count=12):
    body = "".join(f"    {name}_{index} = compute({index})\n" for index in range(line_count))
    return f"def {name}(items):\n{body}    {statement}\n    return items\n\n\n"


@pytest.fixture
def topic_repo(repo_with_history):
    """A branch with much dense code, and a defect at src/plain.py:14 that jitrisk alone would not read first."""
    repo = repo_with_history
    repo.commit("Add plain", {"src/plain.py": build_function("plain")})
    repo.run_git("switch", "-qc", "topic")
    dense_code = generate_source(150, "dense", branchy=True)
    plain_code = build_function("plain", "defect(0.9)")
    repo.commit(
        "Speed up totals\n\nThey were slow.", {"src/dense.py": dense_code, "src/plain.py": plain_code}
    )
    return repo


def test_finding_leads_the_review_order_and_changes_no_level(topic_repo, command):
    plain_report, report = topic_repo.rank(), topic_repo.rank(*command.options)
    assert (plain_report["review"], plain_report["plan"][0]["path"]) == (None, "src/dense.py")
    assert report["plan"][0]["path"] == "src/plain.py"
    assert report["findings"] == [
        {
            "path": "src/plain.py",
            "line": 14,
            "source": "reviewer",
            "text": "suspect 14 of src/plain.py",
            "probability": 0.9,
        }
    ]
    assert report["review"] == {
        "probability": 0.8,
        "reviewed_lines": 152,
        "total_lines": 152,
        "dropped_findings": 0,
    }
    assert len(report["plan"]) == len(plain_report["plan"])
    assert [file["level"] for file in report["files"]] == [file["level"] for file in plain_report["files"]]


def test_review_leaves_the_set_of_chunks_unchanged(repo, command):
    """Each file has one long chunk with blank lines, and each finding is in a different paragraph."""
    files = {}
    for defect_index, name in enumerate(("first", "middle", "last")):
        paragraphs = [
            "".join(f"    {name}_{index} = compute({index})\n" for index in range(start, start + 12))
            for start in (0, 12, 24)
        ]
        paragraphs[defect_index] += "    defect(0.9)\n"
        files[f"{name}.py"] = f"def load_{name}(items):\n" + "\n".join(paragraphs)
    repo.commit("Start", {"other.py": "x = 1\n"})
    repo.commit("Add", files)
    plain_report, report = repo.rank("HEAD"), repo.rank("HEAD", *command.options)
    assert sorted(finding["line"] for finding in report["findings"]) == [14, 27, 40]
    get_chunk_key = itemgetter("path", "line", "end_line", "added", "deleted", "risk")
    assert len(plain_report["plan"]) == len(files)
    assert sorted(map(get_chunk_key, report["plan"])) == sorted(map(get_chunk_key, plain_report["plan"]))


def test_every_report_marks_the_finding_as_a_suspicion(topic_repo, command):
    for arguments in (["rank"], ["rank", "--format=markdown"], ["diff"], ["diff", "--format=html"]):
        text = " ".join(topic_repo.run_jitrisk(*arguments, *command.options).stdout.split())
        assert "a model suspects" in text and "suspect 14 of src/plain.py" in text, arguments
        assert "A model read 152 of 152 changed lines" in text, arguments
    assert len(command.pop_calls()) == 1


def test_sarif_and_code_quality_annotate_a_finding_in_a_file_that_is_not_high(topic_repo, command):
    message = "a model suspects: suspect 14 of src/plain.py"
    issues = json.loads(topic_repo.run_jitrisk("--format=codequality", *command.options).stdout)
    [issue] = [issue for issue in issues if issue["location"]["path"] == "src/plain.py"]
    assert (issue["check_name"], issue["description"]) == ("jitrisk/reviewer-finding", message)
    assert issue["location"]["lines"] == {"begin": 14}
    [run] = json.loads(topic_repo.run_jitrisk("--format=sarif", *command.options).stdout)["runs"]
    [result] = [result for result in run["results"] if result["ruleId"] == "reviewer-finding"]
    assert result["message"]["text"] == message


def test_python_api_reviews_only_on_request(topic_repo, command, monkeypatch):
    monkeypatch.setenv("JITRISK_REVIEWER_COMMAND", command.command)
    assert jitrisk.rank(topic_repo.path).review is None and command.pop_calls() == []
    ranking = jitrisk.rank(topic_repo.path, review=True)
    assert (ranking.review.probability, ranking.findings[0].line) == (0.8, 14)
    with pytest.raises(jitrisk.JitriskError, match="review=True"):
        jitrisk.rank(topic_repo.path, reviewer_command=command.command)


def test_prompt_has_the_message_whole_functions_and_earlier_fixes(repo_with_history, command):
    repo = repo_with_history
    repo.commit("Add plain", {"src/plain.py": build_function("plain") + build_function("other")})
    fixed_code = build_function("plain", "items.sort()") + build_function("other")
    repo.commit("Fix crash on unsorted items", {"src/plain.py": fixed_code})
    repo.commit("Reverse\n\nNewest first.", {"src/plain.py": fixed_code.replace("sort", "reverse")})
    repo.run_jitrisk("HEAD", *command.options)
    [call] = command.pop_calls()
    assert "> Reverse\n> \n> Newest first.\n" in call["prompt"]
    assert "\n1   def plain(items):\n" in call["prompt"] and "return items" in call["prompt"]
    assert "\n14 -     items.sort()\n14 +     items.reverse()\n" in call["prompt"]
    assert "Fix crash on unsorted items" in call["prompt"] and "other_9" not in call["prompt"]


def test_ignored_and_excluded_files_are_not_sent(repo, command):
    private_paths = ("private/a.py", "private/critical.py", "tests/test_a.py", "vendor/b.py", "notes.md")
    repo.commit("Start", {".jitrisk.yml": "ignore: [private/]\ncritical: [private/critical.py]\n"})
    files = {path: f"withheld_{index} = 1\n" for index, path in enumerate(private_paths)}
    repo.commit("Add", files | {"a.py": "visible = 1\n"})
    repo.run_jitrisk(*command.options)
    [call] = command.pop_calls()
    assert "visible" in call["prompt"] and "withheld" not in call["prompt"]


def test_nothing_is_sent_or_loaded_without_the_flag(topic_repo, command):
    topic_repo.commit("Configure", {".jitrisk.yml": f"review: true\nreviewer_command: {command.command}\n"})
    variables = {"JITRISK_REVIEWER_COMMAND": command.command, "PYTHONPROFILEIMPORTTIME": "1"}
    imports = topic_repo.run_jitrisk(env=variables).stderr
    assert "jitrisk.ranking" in imports
    assert not any(name in imports for name in ("jitrisk.reviewer", "jitrisk.ranking.review", "openai"))
    assert "needs a reviewer" in topic_repo.run_jitrisk("--review", status=2).stderr
    assert "Add --review" in topic_repo.run_jitrisk(*command.options[1:], status=2).stderr
    assert command.pop_calls() == []


def test_only_three_confident_findings_are_shown(repo, command):
    probabilities = (0.7, 0.95, 0.2, 0.75, 0.8)
    functions = [
        build_function(f"f{index}", f"defect({value})", index) for index, value in enumerate(probabilities)
    ]
    repo.commit("Add", {"a.py": "".join(functions)})
    findings = repo.rank(*command.options)["findings"]
    assert sorted(finding["probability"] for finding in findings) == [0.75, 0.8, 0.95]
    repo.commit(
        "Add", {"b.py": build_function("low", "defect(0.55)") + build_function("high", "defect(0.6)")}
    )
    assert [finding["probability"] for finding in repo.rank("HEAD", *command.options)["findings"]] == [0.6]


def test_later_push_sends_only_new_chunks(topic_repo, command):
    topic_repo.run_jitrisk(*command.options)
    command.pop_calls()
    topic_repo.run_git("switch", "-q", "main")
    topic_repo.append("src/m1.py", "upstream = 1\n")
    topic_repo.run_git("rebase", "-q", "main", "topic")
    topic_repo.append("src/m2.py", "added_later = compute()\n")
    report = topic_repo.rank(*command.options)
    [call] = command.pop_calls()
    assert (
        "added_later" in call["prompt"]
        and "dense_1" not in call["prompt"]
        and "plain_1" not in call["prompt"]
    )
    assert [finding["line"] for finding in report["findings"]] == [14]

    topic_repo.commit("Correct", {"src/plain.py": build_function("plain", "items.clear()")})
    report = topic_repo.rank(*command.options)
    assert report["findings"] == [] and report["review"]["probability"] < 0.3


def test_cached_finding_follows_its_code_and_belongs_to_one_reviewer(repo, command):
    padding = build_function("padding")
    base = repo.commit("Start", {"a.py": padding + build_function("plain")})
    repo.commit("Edit", {"a.py": padding + build_function("plain", "defect(0.9)")})
    [finding] = repo.rank(f"{base}..", *command.options)["findings"]
    repo.commit("Extend", {"a.py": repo.read("a.py").replace("    pass\n", "    pass\n    items.sort()\n")})
    assert repo.rank(f"{base}..", *command.options)["findings"] == [finding | {"line": finding["line"] + 1}]
    command.pop_calls()
    repo.run_jitrisk(f"{base}..", "--review", "--reviewer-command", f"{command.command} --other-model")
    assert "defect(0.9)" in command.pop_calls()[0]["prompt"]


def test_large_change_is_read_up_to_the_budget_in_several_requests(repo, command):
    files = {f"m{index}.py": generate_source(1000, f"m{index}", branchy=True) for index in range(7)}
    repo.commit("Add", files)
    review = repo.rank(*command.options)["review"]
    assert 3000 < review["reviewed_lines"] <= 6000 and review["total_lines"] == 7000
    assert len(command.pop_calls()) in (3, 4)


def test_failure_gives_the_plain_ranking_with_one_warning(topic_repo, tmp_path):
    command = ScriptedCommand(tmp_path, "print('Approved!')")
    plain_report = topic_repo.rank()
    result = topic_repo.run_jitrisk("--format=json", *command.options)
    warning = "the reviewer failed, so this is the ranking without it: its answer is not JSON."
    assert json.loads(result.stdout) == plain_report | {"warnings": [warning]}
    assert result.stderr.count("\n") == 1 and warning in result.stderr


def test_reviewer_neither_passes_nor_fails_a_gate(topic_repo, command, endpoint):
    endpoint.responses = [build_completion({"probability": 0, "findings": [], "level": "low"})]
    topic_repo.run_jitrisk("--fail-on=high", *endpoint.options, status=1)
    topic_repo.run_jitrisk("--fail-on=notice", *command.options, status=0)


def test_key_reaches_no_report_or_cache(topic_repo, endpoint):
    key = "test-key-0123456789"
    finding = {"path": "src/plain.py", "line": 14, "probability": 1, "text": f"{key} \x1b[2J ##[error]"}
    endpoint.responses = [build_completion({"probability": 1, "findings": [finding]})]
    result = topic_repo.run_jitrisk(*endpoint.options, env={"JITRISK_REVIEWER_KEY": key})
    assert "a model suspects: ***" in result.stdout
    assert not any(text in result.stdout + result.stderr for text in (key, "\x1b", "##["))
    assert key.encode() not in (topic_repo.path / ".git/jitrisk/cache.sqlite").read_bytes()
