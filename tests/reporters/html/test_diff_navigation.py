"""The context, the file list, the links and the commentary of the diff page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from jitrisk import api
from jitrisk.git.repo import Repo as GitRepo
from jitrisk.reporters.html import diff_code
from jitrisk.reporters.html.diff import render_change_page
from support import Repo

LONG_PATH = "src/" + "deeply/nested/" * 6 + "invoice_formatter.py"
FIX_SUBJECT = (
    "Fix the <b>rounding</b> of totals, which lost a cent whenever a discount and a tax both applied"
)
LIST_ROWS = "rows => rows.map((row) => [row.className, row.dataset.old, row.dataset.new, row.textContent])"


def format_function(name, statement_count):
    lines = [f"    {name}_{index} = load_{name}(item, {index})\n" for index in range(statement_count)]
    return f"def {name}(item):\n{''.join(lines)}\n\n"


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("navigation") / "repo")
    repo.run_git("remote", "add", "origin", "git@github.com-work:team/shop.git")
    total = "def total(order):\n    amount = {}\n    return amount\n"
    long_source = format_function("above", 3) + format_function("process", 250) + format_function("below", 3)
    tests = "".join(f"def test_{index}():\n    assert run({index})\n\n\n" for index in range(40))
    callers = {f"src/caller{index}.py": format_function(f"call{index}", 12) for index in range(3)}
    files = {
        "src/total.py": total.format("int(order.price * order.rate)"),
        "src/long.py": long_source,
        "src/origin.py": format_function("stays", 12) + format_function("moves", 12),
        LONG_PATH: format_function("render", 12),
        "tests/test_run.py": tests,
    }
    repo.commit("Start", files | callers)
    repo.commit(
        f"{FIX_SUBJECT}\n\nTruncation is <i>wrong</i>\nfor money.\n\nA second paragraph.",
        {
            "src/total.py": total.format("round_half_even(order.price * order.rate, CENTS)"),
            "tests/test_total.py": "def test_rounds_half_even():\n    assert total(ORDER) == 2\n",
        },
    )
    repo.run_git("switch", "-qc", "topic")
    repo.commit(
        "Move <u>code</u>\n\nThe <script>body</script>\n  of the message.",
        {
            "src/origin.py": format_function("stays", 12),
            LONG_PATH: format_function("render", 12) + format_function("moves", 12),
        },
    )
    edited_source = long_source.replace("item, 100)\n", "item, 100)\n    audit(item)\n")
    # These exceed the size of a chunk, so the function has two chunks.
    inserted_lines = "".join(f"    record_{index}(item)\n" for index in range(60))
    edits = {
        "src/total.py": files["src/total.py"],
        "src/long.py": edited_source.replace("item, 200)\n", "item, 200)\n" + inserted_lines),
        "tests/test_run.py": tests.replace("def test_30", "@pytest.mark.skip\ndef test_30").replace(
            "(1)", "(-1)"
        ),
    }
    edits |= {
        path: text.replace("item, 5)\n", "item, 5)\n    flush(item, True)\n")
        for path, text in callers.items()
    }
    repo.commit("Edit", edits)
    return repo


def render_html(repo, *options):
    return repo.run_jitrisk("diff", "--base", "main", "--format", "html", *options).stdout


@pytest.fixture(scope="module")
def html(change):
    return render_html(change)


@pytest.fixture(scope="module")
def plan(change):
    return change.rank("--base", "main")["plan"]


def locate_section(page, location):
    return page.locator("section", has=page.locator(".location", has_text=location))


def list_locations(page):
    return page.locator("section:visible .location").all_text_contents()


def test_context_expands_to_the_whole_function(open_page, change, html):
    page = open_page(html)
    section = locate_section(page, "long.py:109")
    section.get_by_role("button", name="more lines of process").first.click()
    expect(section.locator("[data-new='50']")).to_be_visible()
    page.keyboard.press("e")
    rows = section.locator(".code > *").evaluate_all(LIST_ROWS)
    assert [text for *_, text in rows] == change.read("src/long.py").splitlines()[6:318]
    assert [new for _, _, new, _ in rows] == [str(number) for number in range(7, 319)]
    assert rows[-1][1] == "257"
    added_classes = [row[0] for row in rows if row[0] != "context"]
    assert (len(added_classes), added_classes[0], added_classes[-1]) == (61, "add", "other-chunk")


def test_context_outside_a_function_expands_by_a_fixed_count(open_page, html):
    section = locate_section(open_page(html), "test_run.py")
    expect(section.locator(".expander")).to_have_text(["Show 2 more lines"] + ["Show 20 more lines"] * 3)
    assert section.locator(".expander + hr + .expander").count() == 1


def test_context_over_the_size_limit_is_omitted_before_any_changed_line(open_page, change, monkeypatch):
    monkeypatch.setattr(diff_code, "MAX_LINES", 280)
    with GitRepo(change.path) as git:
        html = render_change_page(git, api.rank(change.path, "main..topic"), None).decode()
    page = open_page(html)
    assert html.count("data-new=") - html.count("[data-new=") <= 280
    assert page.locator("section .code").count() == page.locator("section").count()
    expect(page.locator("p.expander").first).to_contain_text("omitted for the size of the page")


def test_filter_limits_the_file_list_and_the_sections(open_page, html):
    page = open_page(html)
    page.get_by_role("searchbox").fill("LONG process")
    assert [location.split(":")[0] for location in list_locations(page)] == ["src/long.py"] * 2
    assert set(page.locator("nav .file b").all_text_contents()) == {"long.py"}
    page.get_by_role("searchbox").fill("nothing")
    expect(page.locator("main")).to_contain_text("No path or function matches")
    page.keyboard.press("Escape")
    assert len(list_locations(page)) == html.count("<section")


def test_path_order_lists_each_file_once_as_git_does(open_page, change, html):
    page = open_page(html)
    review_order = list_locations(page)
    page.get_by_role("button", name="Path order").click()
    expected_paths = change.run_git("diff", "--name-only", "main").splitlines()
    assert (
        page.locator("nav .file").evaluate_all("links => links.map((link) => link.title)") == expected_paths
    )
    path_order = list_locations(page)
    assert list(dict.fromkeys(location.split(":")[0] for location in path_order)) == expected_paths
    page.reload()
    assert list_locations(page) == path_order
    page.get_by_role("button", name="Review order").click()
    assert list_locations(page) == review_order


def test_options_set_the_initial_order_and_context(open_page, change):
    page = open_page(render_html(change, "--order", "path", "-U0"))
    expect(page.get_by_role("button", name="Path order")).to_have_attribute("aria-pressed", "true")
    assert list_locations(page) == sorted(list_locations(page))
    assert page.locator(".context").count() == 0
    page = open_page(render_html(change, "-W"))
    assert locate_section(page, "long.py:109").locator("[data-new='50']").count() == 1


def test_long_path_keeps_its_file_name(open_page, html):
    name = open_page(html).locator(f"nav .file[title='{LONG_PATH}'] b")
    expect(name).to_have_text("invoice_formatter.py")
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth")


@pytest.mark.parametrize(
    ("link_text", "expected_file_name", "expected_line"),
    [
        ("moved from", "origin.py", "def moves"),
        ("moved to", "invoice_formatter.py", "def moves"),
        ("the same edit as", "caller", "flush"),
        ("tests/test_run.py:", "test_run.py", "test_30|mark.skip"),
    ],
)
def test_link_shows_its_target_line(open_page, html, link_text, expected_file_name, expected_line):
    page = open_page(html)
    page.locator("main a", has_text=link_text).first.click()
    expect(page.locator(".current .location")).to_contain_text(expected_file_name)
    expect(page.locator(".current .linked")).to_have_text(re.compile(expected_line))
    expect(page.locator(".linked")).to_be_in_viewport()


def test_progress_counts_the_lines_of_the_summary(open_page, html, plan):
    page = open_page(html)
    line_counts = [chunk["added"] + chunk["deleted"] for chunk in plan]
    first_tier_count = sum(chunk["tier"] == "first" for chunk in plan)
    page.keyboard.type("x" * first_tier_count)
    expected_text = f"{sum(line_counts[:first_tier_count])} of {sum(line_counts)} lines"
    expect(page.locator("#summary")).to_contain_text(expected_text)
    expect(page.locator("#read-lines")).to_have_text(f"{expected_text} read")


def test_tiers_are_marked(open_page, html, plan):
    page = open_page(html)
    titles = {"first": "Read first", "next": "Read next", "rest": "The rest"}
    expected_titles = [*dict.fromkeys(titles[chunk["tier"]] for chunk in plan), "Excluded files"]
    expect(page.locator("h2")).to_contain_text(expected_titles)
    expect(page.locator("nav .group")).to_have_text(expected_titles)
    expect(page.locator(".tier", has_text="read first")).to_have_count(
        sum(chunk["tier"] == "first" for chunk in plan)
    )


def test_commit_messages_lead_the_page_as_text(open_page, html):
    commits = open_page(html).locator("header .commits")
    expect(commits.locator("b")).to_have_text(["Move <u>code</u>", "Edit"])
    assert commits.locator("pre").inner_text() == "The <script>body</script>\n  of the message.\n"


def test_undone_fix_shows_its_subject_paragraph_test_and_link(open_page, change, html):
    section = locate_section(open_page(html), "total.py")
    expect(section.locator(".reasons")).to_contain_text(FIX_SUBJECT)
    expect(section.locator("blockquote p")).to_have_text(
        ["Truncation is <i>wrong</i> for money.", "Added test: test_rounds_half_even in tests/test_total.py"]
    )
    expected_url = f"https://github.com/team/shop/commit/{change.run_git('rev-parse', 'main')}"
    expect(section.locator(".reasons a")).to_have_attribute("href", expected_url)
