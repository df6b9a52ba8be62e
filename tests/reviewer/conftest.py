from contextlib import closing

import pytest

from reviewer.reviewers import FakeEndpoint, ScriptedCommand


@pytest.fixture
def command(tmp_path):
    return ScriptedCommand(tmp_path)


@pytest.fixture
def endpoint():
    with closing(FakeEndpoint()) as server:
        yield server
