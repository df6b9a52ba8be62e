"""The diff page of `--format html`, tested in a browser."""

from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from jitrisk import api
from jitrisk.git.repo import Repo as GitRepo
from jitrisk.reporters.html import diff_code
from jitrisk.reporters.html.diff import render_change_page
from support import Repo, generate_source
from tool_reports import format_lcov, format_sarif

MARKUP = "<img src=x onerror=alert(1)>&amp;\"' ::a"
PRICE_TEMPLATE = 'def price(order):\n    """In cents."""\n    return order.total * {}\n'


class SampleChange(NamedTuple):
    repo: Repo
    fix_commit: str


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("page") / "repo").generate_history(60)
    repo.run_git("remote", "add", "origin", "https://me:secret@example.com/team/shop.git")
    repo.commit("Add prices", {"src/price.py": PRICE_TEMPLATE.format(1), "a.lock": "one\n"})
    fix_commit = repo.commit(f"Fix crash in `{MARKUP}`", {"src/price.py": PRICE_TEMPLATE.format("rate")})
    files = {
        "src/price.py": PRICE_TEMPLATE.format("tax") + generate_source(30, branchy=True),
        "a.lock": "two\n",
    }
    files |= {f"src/{MARKUP}.js": f"a = `</script>{MARKUP}\x1b`\n", "tests/test_a.py": generate_source(80)}
    repo.commit("Change", files)
    return SampleChange(repo, fix_commit)


@pytest.fixture(scope="module")
def html(change):
    return change.repo.run_jitrisk("diff", "--format", "html").stdout


def test_rank_and_diff_write_the_same_page(change, html):
    assert change.repo.run_jitrisk("--format", "html").stdout == html


def test_html_rejects_ranking_by_commit(change):
    assert "--by commit" in change.repo.run_jitrisk("--format", "html", "--by", "commit", status=2).stderr


def test_keywords_are_highlighted(open_page, html):
    page = open_page(html)
    assert page.locator(".del .k").all_text_contents() == ["return"]


def test_changed_words_are_marked(open_page, html):
    page = open_page(html)
    assert page.locator("section", has_text="src/price.py").locator("mark").all_text_contents() == [
        "rate",
        "tax",
    ]


def test_untrusted_markup_is_escaped(open_page, html):
    page = open_page(html)
    assert page.locator("img").count() == 0
    assert page.locator("script:not([type])").count() == 1
    assert f"{MARKUP}.js" in page.locator("nav .file b").all_text_contents()
    assert f"a = `</script>{MARKUP}\\x1b`" in page.locator(".add code").all_text_contents()
    reason = page.locator(".reasons", has=page.locator("a")).first
    assert f"Fix crash in `{MARKUP}`" in reason.text_content()


def test_earlier_fix_links_to_its_commit_without_credentials(open_page, change, html):
    page = open_page(html)
    reason = page.locator(".reasons", has=page.locator("a")).first
    assert (
        reason.locator("a").get_attribute("href")
        == f"https://example.com/team/shop/commit/{change.fix_commit}"
    )
    assert "secret" not in html


def test_mouse_wheel_moves_the_selection(open_page, html):
    page = open_page(html)
    page.mouse.move(700, 300)
    page.mouse.wheel(0, 2000)
    expect(page.locator("section.current")).not_to_have_id("p1")
    expect(page.locator("section.current")).to_be_in_viewport()


def test_collapsed_section_toggles_by_click_or_key(open_page, html):
    page = open_page(html)
    lock_file_section = page.locator("section", has_text="a.lock")
    expect(lock_file_section.locator(".add")).to_be_hidden()
    lock_file_section.locator("summary").click()
    expect(lock_file_section.locator(".add")).to_be_visible()
    page.keyboard.press("o")
    expect(lock_file_section.locator(".add")).to_be_hidden()


def test_background_follows_the_color_scheme(open_page, html):
    for scheme, expected_color in (("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 23, 28)")):
        page = open_page(html, color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", expected_color)


def test_narrow_viewport_does_not_scroll_horizontally(open_page, html):
    page = open_page(html, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_empty_change_shows_a_message(open_page, change):
    page = open_page(change.repo.run_jitrisk("diff", "--staged", "--format", "html").stdout)
    page.keyboard.type("jx")
    expect(page.locator("header")).to_contain_text("No file changed")


@pytest.mark.parametrize("is_javascript_enabled", [True, False])
def test_long_page_renders_all_deferred_lines(open_page, repo, is_javascript_enabled):
    repo.commit("Start")
    files = {f"tests/test_{number}.py": generate_source(700, f"v{number}") for number in range(5)}
    repo.commit("Change", files | {"tests/test_9.py": f"a = '</noscript>{MARKUP}'\n"})
    page = open_page(
        repo.run_jitrisk("diff", "--format", "html").stdout, java_script_enabled=is_javascript_enabled
    )
    expect(page.locator(".add")).to_have_count(3501, timeout=60_000)
    assert page.locator("img").count() == 0


def test_sections_over_the_line_limit_are_listed_without_code(open_page, change, html, monkeypatch):
    monkeypatch.setattr(diff_code, "MAX_LINES", 60)
    with GitRepo(change.repo.path) as git:
        page = open_page(render_change_page(git, api.rank(change.repo.path), None).decode())
    assert page.locator("section").count() == html.count("<section")
    expect(page.locator("header")).to_contain_text("the code of 1 chunk is omitted")
    assert page.locator("section", has_text="tests/test_a.py").locator(".code").count() == 0


def test_uncovered_lines_and_findings_are_noted_on_their_lines_as_text(change, open_page, tmp_path):
    (tmp_path / "lcov.info").write_text(format_lcov("src/price.py", [3], [5]))
    (tmp_path / "a.sarif").write_text(format_sarif(("src/price.py", 7, 7, MARKUP)))
    options = ("--coverage", tmp_path / "lcov.info", "--findings", tmp_path / "a.sarif")
    page = open_page(change.repo.run_jitrisk("diff", "--format", "html", *options).stdout)
    expect(page.locator('[data-new="5"] .line-note')).to_have_text("ran in no test")
    expect(page.locator(".line-note")).to_have_text(["ran in no test", f"lint: {MARKUP}"])
