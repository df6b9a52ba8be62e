"""Which sections of the diff page stay marked as read in a later version, in Chromium and Firefox."""

from typing import NamedTuple

import pytest

from support import Repo

LIST_NAMES = "element.querySelector('.location b').textContent.split(':')[0] + ' ' + " + (
    "(element.querySelector('summary > code')?.textContent ?? '')"
)


def format_function(name, extra_lines=frozendict()):
    """Return a function of 14 statements. `extra_lines` are inserted at their indexes."""
    lines = [f"{name}_{index} = load_{name}(item, {index})" for index in range(14)]
    for index, line in extra_lines.items():
        lines.insert(index, line)
    return f"def {name}(item):\n" + "".join(f"    {line}\n" for line in lines) + "\n\n"


def format_functions(names):
    return "".join(map(format_function, names.split()))


class Versions(NamedTuple):
    first_page: str
    second_page: str
    names_new_since_first: set[str]


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Two versions of a branch. The second has merged its base, and changes each file in a different way."""
    repo = Repo.create(tmp_path_factory.mktemp("read_state") / "repo")
    repeated_body = format_function("twin").partition("\n")[2]
    twins = f"def left(item):\n{repeated_body}def right(item):\n{repeated_body}"
    base_files = {"twins.py": twins, "a.lock": "one\n"}
    repo.commit(
        "Start", base_files | {f"{name}.py": format_function(name) for name in ("merged", "relocated")}
    )
    repo.run_git("switch", "-qc", "topic")
    first_commit = repo.commit(
        "First version",
        {
            "twins.py": twins.replace("item, 7)\n", "item, 7)\n    validate(item)\n"),
            "merged.py": format_function("merged", {8: "release(item)"}),
            "relocated.py": format_function("relocated", {8: "unlock(item)"}),
            "swapped.py": format_functions("ant bee cat dog eel"),
            "rotated.py": format_functions("elk fox gnu hen ibis"),
            "edited.py": format_functions("jay koi lark newt owl"),
            "shortened.py": format_functions("pig quail rat seal toad urchin"),
            "a.lock": "two\n",
        },
    )
    first_page = repo.run_jitrisk("diff", "--base", "main", "--format", "html").stdout

    def change_upstream(source):
        return "import os\n\n\n" + source.replace("item, 6)", "item, 60)")

    repo.run_git("switch", "-q", "main")
    repo.commit("Upstream", {"merged.py": change_upstream(format_function("merged")), "other.py": "a = 1\n"})
    repo.run_git("switch", "-q", "topic")
    repo.merge("main")
    assert "60" in repo.read("merged.py")
    repo.commit(
        "Second version",
        {
            "relocated.py": format_function("relocated", {9: "unlock(item)"}),
            "swapped.py": format_functions("ant cat bee dog eel"),
            "rotated.py": format_functions("fox gnu hen elk ibis"),
            "edited.py": format_functions("jay mole koi lark newt owl").replace(
                "koi(item, 3)", "koi(item, 30)"
            ),
            "shortened.py": format_functions("pig quail seal toad urchin"),
            "a.lock": "three\n",
        },
    )
    second_page = repo.run_jitrisk("diff", "--base", "main", "--format", "html").stdout
    new_chunks = repo.rank("--base", "main", "--since", first_commit)["plan"]
    return Versions(first_page, second_page, {f"{chunk['path']} {chunk['function']}" for chunk in new_chunks})


def list_names(tab, *, is_read):
    selector = "section:has(> :checked)" if is_read else "section:not(:has(> :checked))"
    return {name.strip() for name in tab.map_elements(selector, LIST_NAMES)}


def mark_as_read(tab, name):
    """Toggle the checkbox of the section `name`, which is a file name and a function."""
    index = tab.map_elements("section", LIST_NAMES).index(name)
    tab.click(f"nav .chunk[href='#p{index + 1}']")
    tab.press_keys("x")


def test_later_version_clears_only_edited_and_moved_sections(browser_tab, versions):
    browser_tab.open(versions.first_page)
    browser_tab.press_keys(*"x" * versions.first_page.count("<section"))
    assert list_names(browser_tab, is_read=False) == set()
    browser_tab.open(versions.second_page)
    unread_names = list_names(browser_tab, is_read=False)
    assert unread_names == {
        "a.lock",
        "edited.py koi",
        "edited.py mole",
        "relocated.py relocated",
        "rotated.py elk",
        "shortened.py quail",
        "shortened.py seal",
        "swapped.py bee",
        "swapped.py cat",
    }
    # `--since` also names a neighbor of the position that a function moved away from.
    assert versions.names_new_since_first - unread_names <= {"swapped.py ant", "rotated.py fox"}
    assert "merged.py merged" in list_names(browser_tab, is_read=True)


def test_identical_chunks_are_marked_separately(browser_tab, versions):
    browser_tab.open(versions.first_page)
    mark_as_read(browser_tab, "twins.py right")
    for page in (versions.first_page, versions.second_page):
        browser_tab.open(page)
        assert list_names(browser_tab, is_read=True) == {"twins.py right"}


def test_cleared_mark_does_not_return_from_an_earlier_version(browser_tab, versions):
    browser_tab.open(versions.first_page)
    mark_as_read(browser_tab, "merged.py merged")
    browser_tab.open(versions.second_page)
    mark_as_read(browser_tab, "merged.py merged")
    browser_tab.reload()
    assert list_names(browser_tab, is_read=True) == set()


def test_full_storage_evicts_old_records(browser_tab, versions):
    browser_tab.open(versions.first_page)
    browser_tab.evaluate(
        """(() => {
          for (let size = 1 << 20, index = 0; size >= 1; ) {
            const record = JSON.stringify({ savedAt: index, snapshots: [], padding: "a".repeat(size) });
            try { localStorage.setItem(`jitrisk:read:${index++}`, record); } catch { size >>= 1; }
          }
        })()"""
    )
    mark_as_read(browser_tab, "merged.py merged")
    browser_tab.reload()
    assert list_names(browser_tab, is_read=True) == {"merged.py merged"}
