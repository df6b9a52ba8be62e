"""The keys, the selection and the browser history of the diff page, in Chromium and Firefox."""

import pytest

from support import Repo, generate_source

SECTION_COUNT = 12


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    """A page whose commit message fills the viewport, and whose sections each fill about half of it."""
    repo = Repo.create(tmp_path_factory.mktemp("keys") / "repo")
    repo.commit("Start")
    files = {f"src/m{index}.py": generate_source(20, f"v{index}_") for index in range(SECTION_COUNT)}
    repo.commit("Change\n\n" + "A line of the description.\n" * 38, files)
    page = repo.run_jitrisk("diff", "--all", "--format", "html").stdout
    assert page.count("<section") == SECTION_COUNT
    return page


@pytest.fixture
def tab(browser_tab, html):
    """The page, with its first section at the top of the viewport."""
    browser_tab.open(html)
    browser_tab.press_keys("j")
    return browser_tab


def list_read_numbers(tab):
    return tab.map_elements("section:has(> :checked)", "Number(element.id.slice(1))")


def get_selection(tab):
    """Return the number of the selected section and its distance from the top, having checked that it is visible."""
    tab.wait_for_scroll_end()
    [(section_id, bounds)] = tab.map_elements(
        "section.current", "[element.id, element.getBoundingClientRect().toJSON()]"
    )
    assert bounds["bottom"] > 0 and bounds["top"] < tab.evaluate("innerHeight")
    return int(section_id[1:]), pytest.approx(bounds["top"], abs=2)


def test_keys_move_between_sections(tab):
    for keys, expected_number in (("", 1), ("k", 1), ("jj", 3), ("k", 2), ("j" * 12, SECTION_COUNT)):
        tab.press_keys(*keys)
        assert get_selection(tab) == (expected_number, 10)


def test_key_only_scrolls_to_a_selection_that_is_off_screen(browser_tab, html):
    browser_tab.open(html)
    browser_tab.press_keys("x")
    assert list_read_numbers(browser_tab) == []
    assert get_selection(browser_tab) == (1, 10)


def test_reload_keeps_the_selection(tab):
    tab.press_keys(*"xxxxx")
    tab.reload()
    assert get_selection(tab) == (6, 10)
    tab.press_keys("x")
    assert list_read_numbers(tab) == [1, 2, 3, 4, 5, 6]


def test_back_from_another_page_keeps_the_selection(tab):
    tab.press_keys(*"xxx")
    tab.navigate("about:blank")
    tab.go_back()
    assert get_selection(tab) == (4, 10)
    tab.press_keys("x")
    assert list_read_numbers(tab) == [1, 2, 3, 4]


def test_back_from_a_link_returns_to_the_previous_position(tab):
    tab.press_keys(*"xxx")
    tab.evaluate("scrollBy(0, 100)")
    assert get_selection(tab) == (4, -90)
    tab.click("nav .chunk[href='#p9']")
    assert get_selection(tab) == (9, 10)
    tab.go_back()
    assert get_selection(tab) == (4, -90)
    tab.press_keys("x")
    assert list_read_numbers(tab) == [1, 2, 3, 4]


def test_tab_key_selects_the_focused_section(tab):
    tab.press_keys("x", *["Tab"] * 9)
    number, _ = get_selection(tab)
    assert number > 3
    assert tab.evaluate("document.activeElement.closest('section').id") == f"p{number}"
    tab.press_keys("x")
    assert list_read_numbers(tab) == [1, number]


def test_space_scrolls_and_leaves_an_earlier_checkbox_alone(tab):
    tab.click("#p1 > input")
    tab.press_keys("j", "j", "Space")
    tab.wait_until("document.getElementById('p3').getBoundingClientRect().bottom < 0")
    number, _ = get_selection(tab)
    tab.press_keys("x")
    assert list_read_numbers(tab) == [1, number]


def test_scrolling_without_input_events_moves_the_selection_and_the_focus(tab):
    tab.click("#p1 > input")
    tab.evaluate("document.getElementById('p7').scrollIntoView()")
    assert get_selection(tab)[0] == 7
    tab.press_keys("Space")
    assert list_read_numbers(tab) == [1]


def test_next_unread_skips_read_sections_and_wraps_around(tab):
    tab.press_keys(*"jxxkkk", "u")
    assert get_selection(tab) == (4, 10)
    tab.press_keys(*"j" * 8)
    tab.click("#next-unread")
    assert get_selection(tab) == (1, 10)


def test_typing_in_the_filter_triggers_no_key(tab):
    tab.press_keys("/", *"xm3.", "Home")
    assert list_read_numbers(tab) == []
    assert tab.map_elements("#filter", "element.value") == ["xm3."]
