"""Objects are read correctly through one reused `git cat-file` process."""

import pytest

from jitrisk.git import objects
from jitrisk.git.blob_writer import write_blobs
from jitrisk.git.repo import GitError, Repo

CONTENTS = {f"file{index}.txt": f"line {index}\n" * index for index in range(300)}


@pytest.fixture
def opened_repo(repo):
    repo.write(CONTENTS)
    repo.commit("Add files")
    with Repo(repo.path) as opened:
        yield opened


def list_blobs(opened_repo):
    return [
        blob for blob, _ in objects.lookup_blobs(opened_repo, [f"HEAD:{path}" for path in CONTENTS]).values()
    ]


def test_requests_larger_than_a_pipe_are_answered_in_order(opened_repo):
    blobs = list_blobs(opened_repo) * 10
    assert list(objects.read_blobs(opened_repo, blobs)) == [text.encode() for text in CONTENTS.values()] * 10


def test_abandoned_or_interleaved_reads_do_not_affect_each_other(opened_repo):
    blobs = list_blobs(opened_repo)
    first_reader = objects.read_blobs(opened_repo, blobs[1:])
    assert next(first_reader) == b"line 1\n"
    assert list(objects.read_blobs(opened_repo, [blobs[3], None])) == [b"line 3\n" * 3, b""]
    assert next(first_reader) == b"line 2\n" * 2
    first_reader.close()
    assert list(objects.read_blobs(opened_repo, [blobs[1]])) == [b"line 1\n"]


def test_missing_blob_raises_and_later_reads_succeed(opened_repo):
    blobs = list_blobs(opened_repo)
    with pytest.raises(GitError, match="cannot read 1111"):
        list(objects.read_blobs(opened_repo, ["1" * 40, blobs[2]]))
    assert list(objects.read_blobs(opened_repo, [blobs[1]])) == [b"line 1\n"]


def test_name_with_a_newline_does_not_shift_other_responses(opened_repo):
    sizes = objects.lookup_blobs(opened_repo, ["HEAD:a\nHEAD:file2.txt", "HEAD:file1.txt"])
    assert {name: size for name, (_, size) in sizes.items()} == {"HEAD:file1.txt": 7}


def test_request_with_a_newline_gets_exactly_one_response(opened_repo):
    responses = opened_repo.query_objects(["HEAD:a\nHEAD:file2.txt", "HEAD:file1.txt"], "--batch")
    assert [content for _, content in responses] == [b"", b"line 1\n"]


def test_temporary_blob_is_found_after_an_earlier_read(opened_repo):
    list(objects.read_blobs(opened_repo, list_blobs(opened_repo)))
    assert list(objects.read_blobs(opened_repo, write_blobs(opened_repo, [b"new"]))) == [b"new"]


def test_many_paths_of_one_commit_are_resolved_without_a_tree_lookup_for_each(repo, monkeypatch):
    paths = [f"ports/é {index}/build:1.py" for index in range(20)]
    repo.commit("Add ports", {path: f"{path}\n" for path in paths})
    names = [f"HEAD:{path}" for path in [*paths, "ports", "ports/missing.py"]] + ["HEAD~9:missing.py"]
    with Repo(repo.path) as opened:
        expected = objects.lookup_blobs(opened, names)
        requests = []
        query_objects = Repo.query_objects

        def record_requests(self, names, *options):
            requests.extend(names)
            return query_objects(self, names, *options)

        monkeypatch.setattr(Repo, "query_objects", record_requests)
        monkeypatch.setattr(objects, "_MAX_SEPARATE_LOOKUPS", 10)
        assert list(objects.lookup_blobs(opened, names).items()) == list(expected.items())
    assert len(expected) == len(paths)
    assert [request for request in requests if ":" in request] == ["HEAD~9:missing.py"]
