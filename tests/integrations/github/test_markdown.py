"""Tests of the Markdown report, as rendered by cmark-gfm."""

import re

from hypothesis import given
from hypothesis import strategies as st

from integrations.github.runs import LOW_RISK_CODE, RISKY_CODE, RenderedMarkdown
from jitrisk.api import rank
from jitrisk.reporters import markdown
from jitrisk.reporters.markdown_escaping import escape_prose, format_code_span
from jitrisk.text import sanitize_line

MARKDOWN_FRAGMENTS = [
    *"`*_~[]()<>&|\\!$@#: \n\té\udce9a1",
    "``",
    "www.a.com",
    "http://a.com",
    "a@b.com",
    "&amp;",
    "GH-1",
    "<b>",
]
markdown_texts = st.lists(st.sampled_from(MARKDOWN_FRAGMENTS), min_size=1, max_size=12).map("".join)


@given(markdown_texts)
def test_format_code_span_renders_one_span_with_same_text(text):
    rendered = RenderedMarkdown(f"1. [{format_code_span(text)}](to) end")
    assert (rendered.code_spans, rendered.links, rendered.tags) == (
        [sanitize_line(text)],
        ["to"],
        {"ol", "li", "a", "code"},
    )


@given(markdown_texts)
def test_escape_prose_preserves_text_without_markup_or_mentions(text):
    rendered = RenderedMarkdown(f"start {escape_prose(text)} end")
    assert rendered.tags <= {"p", "code"}
    assert not re.search(r"[@#]\w|GH-\d", rendered.prose)
    assert rendered.text.replace("\u200b", "").replace(
        "`", ""
    ) == f"start {sanitize_line(text)} end\n".replace("`", "")


def test_rank_command_prints_markdown_without_links_or_marker(repo_with_history):
    files = {f"src/new{number}.py": LOW_RISK_CODE for number in range(7)} | {
        "src/risky.py": RISKY_CODE,
        "README.md": "Hi\n",
    }
    repo_with_history.commit("Add <b>files</b> for @team", files)

    def render_report(*options):
        text = repo_with_history.run_jitrisk("rank", "HEAD", "--format=markdown", *options).stdout
        return RenderedMarkdown(text.partition("<details>")[0]), RenderedMarkdown(text)

    def list_file_paths(rendered):
        """Return the listed paths, omitting the chunks beneath them."""
        return [name for item in rendered.items if (name := item.split()[0]) != "line"]

    expanded_part, full_report = render_report()
    paths = [file["path"] for file in repo_with_history.rank("HEAD")["files"]]
    assert list_file_paths(full_report) == list_file_paths(render_report("--all")[0]) == [*paths, "README.md"]
    assert (
        list_file_paths(expanded_part) == paths[:5]
        and full_report.links == []
        and "<!--" not in full_report.html
    )
    assert render_report("--by=commit")[0].code_spans[0] == "Add <b>files</b> for @team"


def test_max_bytes_omits_whole_rows_and_reports_their_count(repo_with_history):
    repo_with_history.commit(
        "Add",
        {
            f"{directory}/é{number}.py": LOW_RISK_CODE
            for directory in ("src", "tests")
            for number in range(60)
        },
    )
    ranking = rank(repo_with_history.path, "HEAD")
    all_rows = RenderedMarkdown(markdown.render_ranking(ranking)).items
    for max_bytes in range(1250, 7000, 250):
        text = markdown.render_ranking(ranking, max_bytes=max_bytes)
        rendered = RenderedMarkdown(text)
        assert len(text.encode()) <= max_bytes and set(rendered.items) <= set(all_rows)
        file_count = sum(not item.startswith("line ") for item in rendered.items)
        assert file_count + sum(map(int, re.findall(r"(\d+) more did not fit", rendered.text))) == 120
    assert rendered.items == all_rows
