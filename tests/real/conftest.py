import os
import socket
from pathlib import Path

import pytest

from integrations.github.conftest import github, scenario  # noqa: F401


@pytest.fixture(autouse=True, scope="session")
def tools_directory():
    """The directory into which `tests/real/run` downloaded the tools."""
    if "REAL_TOOLS_DIRECTORY" not in os.environ:
        pytest.skip("opt-in: run tests/real/run")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], (
        "these tests need a network namespace with only the loopback interface"
    )
    return Path(os.environ["REAL_TOOLS_DIRECTORY"])
