"""The page of `jitrisk hotspots --format html`, tested in a browser, and its treemap layout."""

import itertools
import random

import pytest
from playwright.sync_api import expect

from jitrisk.reporters.html import treemap
from support import Repo, generate_source

LINE_COUNTS = {"top.py": 100, "a/big.py": 400, "a/small.py": 200, "a/deep/er/x.py": 150, "b/y.py": 50}


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("hotspots") / "repo")
    repo.commit("Start", {path: generate_source(lines) for path, lines in LINE_COUNTS.items()})
    repo.append("b/y.py", "repair()\n", "Fix the crash")
    return repo.run_jitrisk("hotspots", "--format", "html").stdout


def locate_tile(page, path):
    return page.locator(f'.tile[data-path="{path}"]')


def locate_row_names(page):
    return page.locator("tbody code")


def test_tiles_encode_size_and_risk_in_both_color_schemes(open_page, html):
    colors = set()
    for scheme in ("light", "dark"):
        page = open_page(html, color_scheme=scheme)
        big, small = (locate_tile(page, path).bounding_box() for path in ("a/big.py", "a/small.py"))
        assert big["width"] * big["height"] == pytest.approx(2 * small["width"] * small["height"], rel=0.02)
        for path in ("a/big.py", "a/small.py"):
            colors.add(locate_tile(page, path).evaluate("tile => getComputedStyle(tile).backgroundColor"))
    assert len(colors) == 4


def test_riskiest_tile_has_the_highest_color_for_any_maximum_risk(open_page, html):
    page = open_page(html)
    colors = page.evaluate(
        """() => Array.from({ length: 300 }, (_, index) => {
          nodes[0].risk = (index + 1) * 0.1237;
          return getRiskColor(nodes[0].risk);
        })"""
    )
    assert set(colors) == {"color-mix(in oklab, var(--risk-high) 100%, var(--risk-medium))"}


def test_table_precedes_the_treemap_and_fits_a_narrow_viewport(open_page, html):
    page = open_page(html, viewport={"width": 390, "height": 700})
    expect(locate_row_names(page).first).to_be_in_viewport(ratio=1)
    table, treemap_box = page.locator("table").bounding_box(), page.locator("#treemap").bounding_box()
    assert table["y"] + table["height"] <= treemap_box["y"]
    assert table["width"] <= 390


def test_fix_counts_of_different_periods_each_name_their_period(open_page, repo):
    source = "def show(item):\n    return item.{}\n"
    repo.commit("Start", {"a.py": source.format("id")}, date="@1600000000 +0000")
    repo.commit("Fix the crash", {"a.py": source.format("name")}, date="@1601000000 +0000")
    repo.commit("Add a module", {"b.py": "value = 1\n"}, date="@1700000000 +0000")
    page = open_page(repo.run_jitrisk("hotspots", "--format", "html").stdout)
    expect(page.locator("th").nth(5)).to_have_text("Fixes in a year")
    expect(page.locator("th").last).to_have_text("Most fixed since 2020-09")
    cells = page.locator("tr", has_text="a.py").locator("td").all_text_contents()
    assert (cells[5], cells[-1]) == ("0", "show (1 fix)")
    assert "most fixed since 2020-09: show (1 fix)" in repo.run_jitrisk("hotspots").stdout


def test_escape_back_button_and_breadcrumb_each_undo_a_zoom(open_page, html):
    page = open_page(html)
    for zoom_out in (
        lambda: page.keyboard.press("Escape"),
        page.go_back,
        page.locator("#breadcrumbs button").first.click,
    ):
        locate_tile(page, "a/big.py").click()
        expect(page.locator("#breadcrumbs button")).to_have_text(["all", "a"])
        expect(locate_row_names(page)).to_have_count(3)
        expect(locate_tile(page, "top.py")).to_have_count(0)
        zoom_out()
        expect(locate_row_names(page)).to_have_count(5)


def test_enter_key_zooms_into_a_directory(open_page, html):
    page = open_page(html)
    locate_tile(page, "a").press("Enter")
    locate_tile(page, "a/deep/er").press("Enter")
    expect(locate_row_names(page)).to_have_text(["a/deep/er/x.py"])


def test_hovering_over_a_tile_shows_its_reasons(open_page, html):
    page = open_page(html)
    locate_tile(page, "b/y.py").hover()
    expect(page.locator("#detail")).to_contain_text("1 fix in 2 commits")


def test_clicking_a_heading_sorts_the_table(open_page, html):
    page = open_page(html)
    paths_by_size = sorted(LINE_COUNTS, key=LINE_COUNTS.get)
    for expected_order in (paths_by_size[::-1], paths_by_size):
        page.get_by_role("button", name="Lines").last.click()
        expect(locate_row_names(page)).to_have_text(expected_order)
    page.get_by_role("button", name="Fixes").click()
    expect(locate_row_names(page).first).to_have_text("b/y.py")


def test_names_with_markup_render_as_text_within_a_narrow_viewport(open_page, repo):
    path = '</script><img src=x onerror=alert(1)>/"<b>&amp;.py'
    repo.commit("Start", {path: generate_source(9)})
    repo.run_git("tag", "<i>v1")
    page = open_page(
        repo.run_jitrisk("hotspots", "<i>v1", "--format", "html").stdout,
        viewport={"width": 360, "height": 700},
    )
    expect(locate_row_names(page)).to_have_text([path])
    expect(page.locator("img, i")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.fixture
def repo_with_many_files(repo):
    repo.commit("Start", {f"p{index % 3}/m{index}.py": generate_source(index + 1) for index in range(120)})
    return repo


def test_show_more_button_extends_the_table(open_page, repo_with_many_files):
    page = open_page(repo_with_many_files.run_jitrisk("hotspots", "--format", "html").stdout)
    expect(locate_row_names(page)).to_have_count(100)
    page.locator("#show-more").click()
    expect(locate_row_names(page)).to_have_count(120)


def test_table_lists_directories_when_ranking_by_directory(open_page, repo_with_many_files):
    page = open_page(
        repo_with_many_files.run_jitrisk("hotspots", "--by", "folder", "--format", "html").stdout
    )
    assert sorted(locate_row_names(page).all_inner_texts()) == ["p0/", "p1/", "p2/"]


@pytest.mark.parametrize("seed", range(5))
def test_tiles_fill_the_view_without_overlap(seed):
    rng = random.Random(seed)
    files = [(f"m{index}.py", int(rng.paretovariate(0.6)), 1) for index in range(rng.choice([1, 30, 400]))]
    tiles = treemap.compute_tiles(treemap.build_tree(files)[0])
    assert sum(tile.merged_count or 1 for tile in tiles) == len(files)
    assert sum(tile.width * tile.height for tile in tiles) == pytest.approx(
        treemap.WIDTH * treemap.HEIGHT, rel=0.01
    )
    for first, second in itertools.combinations(tiles, 2):
        overlap_width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
        overlap_height = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
        # The tolerance allows for rounding each coordinate to one decimal.
        assert min(overlap_width, overlap_height) < 0.3
