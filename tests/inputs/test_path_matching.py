"""How the paths in a report are matched with tracked files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitrisk.inputs.path_matching import PathMatcher

TRACKED_PATHS = [
    "main.py",
    "util.h",
    "src/shop/cart.py",
    "src/shop/price.py",
    "backend/app.py",
    "backend/views.py",
    "core/src/main/java/com/acme/Price.java",
    "packages/a/src/index.js",
    "packages/a/src/only_a.js",
    "packages/b/src/index.js",
    "packages/b/src/only_b.js",
    "tools/main.py",
    "lib/Case.c",
    "lib/case.c",
]
INDEX_FILES = ["packages/a/src/index.js", "packages/b/src/index.js"]

# Each case has a report's paths, and the expected matches of the first.
CASES = {
    "path from the root": (["main.py"], ["main.py"]),
    "absolute path in the work tree": (["/repo/tools/main.py"], ["tools/main.py"]),
    "absolute path on another machine": (["/ci/build/tools/main.py"], ["tools/main.py"]),
    "root file on another machine": (["/ci/build/main.py"], ["main.py"]),
    "Windows path in another case": ([r"D:\a\Shop\SRC\shop\cart.py"], ["src/shop/cart.py"]),
    "file URL": (["file:///ci/src/shop/cart.py"], ["src/shop/cart.py"]),
    "path from a build directory": (["../../src/shop/./cart.py"], ["src/shop/cart.py"]),
    "package path": (["com/acme/Price.java"], ["core/src/main/java/com/acme/Price.java"]),
    "installed copy": (["/repo/.tox/lib/site-packages/shop/cart.py"], ["src/shop/cart.py"]),
    "container's directory": (["/app/app.py", "/app/views.py"], ["backend/app.py"]),
    "names that differ in case": (["lib/case.c"], ["lib/case.c"]),
    "package that the other paths identify": (["src/index.js", "src/only_b.js"], INDEX_FILES[1:]),
    "two equally likely packages": (["src/index.js"], INDEX_FILES),
    "concatenated reports of two packages": (["src/index.js", "src/only_a.js", "src/only_b.js"], INDEX_FILES),
    "dependency with a tracked name": (["/ci/node_modules/x/src/only_a.js"], None),
    "Python dependency with a tracked name": (["/usr/lib/site-packages/pip/main.py"], None),
    "system header with a tracked name": (["/usr/include/util.h", "/ci/main.py", "/ci/lib/case.c"], None),
    "copy in a build directory": (["/ci/out/src/shop/cart.py", "/ci/main.py", "/ci/lib/case.c"], None),
    "same name in another project": (["/other/project/cart.py"], None),
}


@pytest.mark.parametrize(("report_paths", "expected"), CASES.values(), ids=CASES)
def test_path_matches_the_expected_files(report_paths, expected):
    matches = PathMatcher(TRACKED_PATHS, "/repo").match_paths(report_paths, "/repo/lcov.info")
    assert matches.get(report_paths[0]) == expected


def test_directory_of_the_report_decides_between_packages():
    matcher = PathMatcher([*TRACKED_PATHS, "src/index.js"], "/repo")
    matches = matcher.match_paths(["src/index.js"], "/repo/packages/b/coverage/lcov.info")
    assert matches == {"src/index.js": ["packages/b/src/index.js"]}


PATHS = st.lists(st.sampled_from("abc"), max_size=3).map(lambda names: "/".join([*names, "x.py"]))


@given(st.sets(PATHS, min_size=1), st.sampled_from(["", "./", "/repo/", "/ci/a/", "C:\\ci\\"]))
def test_report_on_every_file_matches_each_with_itself(paths, prefix):
    matches = PathMatcher(paths, "/repo").match_paths([prefix + path for path in paths], "/repo/lcov.info")
    assert matches == {prefix + path: [path] for path in paths}
