"""Compare the study's results with the paper's, on the public data in ../shared."""

import json
import os

import pytest

from support import PROJECT_ROOT, require_shared_path, run_jitrisk

pytestmark = pytest.mark.published_data
# Read at import time, because `isolated_environment` removes the CI variables before the tests run.
IN_CI = os.environ.get("CI") == "true"
PROJECTS = ["bugzilla", "columba", "jdt", "mozilla", "platform", "postgres"]


@pytest.fixture(scope="module")
def records():
    if IN_CI:
        assert (PROJECT_ROOT.parent / "shared/data/kamei").is_dir(), (
            "CI needs Kamei's data in ../shared/data/kamei"
        )
    results = json.loads(
        run_jitrisk("study", "changes", require_shared_path("data/kamei"), "--format", "json").stdout
    )["results"]
    return {
        (record["measure"], record["project"], record["reading"] or record["model"]): record
        for record in results
    }


def test_lt_popt_matches_the_paper_on_all_projects(records):
    medians = [records["Popt", project, "LT"]["median"] for project in PROJECTS]
    assert medians == pytest.approx([0.721, 0.732, 0.709, 0.651, 0.717, 0.742], abs=0.002)


def test_lt_and_oneway_match_the_paper_where_the_data_is_complete(records):
    comparable_records = [
        record for record in records.values() if record["model"] in ("LT", "OneWay") and record["comparable"]
    ]
    assert len(comparable_records) == 4 * (6 + 4)
    assert [record["median"] for record in comparable_records] == pytest.approx(
        [record["paper"] for record in comparable_records], abs=0.002
    )


def test_closest_variant_matches_its_documented_popt(records):
    medians = [records["Popt", project, "NUC/NF, 1 - ECDF"]["median"] for project in PROJECTS]
    assert [*medians[:3], medians[5]] == pytest.approx([0.824, 0.754, 0.754, 0.716], abs=0.002)
