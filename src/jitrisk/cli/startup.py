"""Reduces the time to start and to exit, which is most of a run with a warm cache."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

from jitrisk.concurrency.forks import allow_forking

_THREAD_SWITCH_INTERVAL_SECONDS = 0.0002
_LAZY_PACKAGES = ("jitrisk", "numpy", "pygments", "yaml")


def optimize_for_latency() -> None:
    """Defer later imports until their names are first used, switch threads often, and allow forking."""
    # At the default interval, each read from git would wait 5 ms for another thread to release the GIL.
    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL_SECONDS)
    sys.set_lazy_imports_filter(_should_import_lazily)
    sys.set_lazy_imports("all")
    allow_forking()


def exit_process(exit_status: int) -> NoReturn:
    """Exit. After `optimize_for_latency`, skip freeing the interpreter's objects, which takes 15 ms."""
    if sys.get_lazy_imports_filter() is not _should_import_lazily:
        gc.freeze()  # This skips only the last garbage collection.
        sys.exit(exit_status)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(exit_status)


def _should_import_lazily(importer: str | None, _imported: str, _names: object) -> bool:
    """Return whether the import statements in the module `importer` may be deferred.

    A run uses only a small part of these packages. Other packages may rely on eager imports.
    """
    package = (importer or "").partition(".")[0]
    return (
        package in _LAZY_PACKAGES or package.startswith("tree_sitter") or package in sys.stdlib_module_names
    )
