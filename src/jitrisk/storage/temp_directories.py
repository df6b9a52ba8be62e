"""Temporary directories that are removed even if a signal terminates the process.

They can contain copies of the user's uncommitted files.
"""

import os
import signal
import stat
import threading
from collections.abc import Callable
from contextlib import suppress
lazy import shutil
lazy import tempfile

# By default these signals terminate Python without running `finally` blocks. SIGINT raises an exception instead.
_TERMINATION_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]
_owner_pids: dict[str, int] = {}
"""Maps each existing directory to the process that created it, so that a forked child does not remove it."""


def create_directory() -> str:
    """Create a private temporary directory, and return its path. Remove it with `remove_directory`."""
    directory = os.path.join(tempfile.gettempdir(), f"jitrisk-{os.urandom(8).hex()}")
    # Register the directory before creating it, so that a signal between the two steps cannot leak it.
    _owner_pids[directory] = os.getpid()
    os.mkdir(directory, 0o700)
    return directory


def remove_directory(directory: str) -> None:
    """Remove `directory` and its contents, ignoring errors."""
    # A git process may still be writing to this path. Renaming the directory first stops it from adding files.
    renamed_directory = directory + "-removed"
    with suppress(OSError):
        os.rename(directory, renamed_directory)
    for path in (renamed_directory, directory):
        shutil.rmtree(path, onexc=_retry_read_only_unlink)
    _owner_pids.pop(directory, None)


def remove_all_directories() -> None:
    """Remove every temporary directory that this process created."""
    for directory, owner_pid in list(_owner_pids.items()):
        if owner_pid == os.getpid():
            remove_directory(directory)


def _retry_read_only_unlink(failed_function: Callable[..., object], path: str, error: BaseException) -> None:
    """Handle an `rmtree` error. Git's object files are read-only, and Windows does not delete such files."""
    if isinstance(error, PermissionError) and failed_function is os.unlink:
        with suppress(OSError):
            os.chmod(path, stat.S_IWRITE)
            os.unlink(path)


def install_signal_handlers() -> bool:
    """Install handlers that remove the temporary directories before a signal terminates the process.

    Signals that are already handled or ignored are skipped. Return whether any handler was installed,
    in which case the caller is responsible for calling `uninstall_signal_handlers`.
    """
    unhandled_signals = _list_signals_with_handler(signal.SIG_DFL)
    for signal_number in unhandled_signals:
        signal.signal(signal_number, _handle_termination_signal)
    return bool(unhandled_signals)


def uninstall_signal_handlers() -> None:
    """Restore the default action of the signals that `install_signal_handlers` changed."""
    for signal_number in _list_signals_with_handler(_handle_termination_signal):
        signal.signal(signal_number, signal.SIG_DFL)


def _list_signals_with_handler(handler: object) -> list[int]:
    """Return the termination signals whose handler is `handler`, or `[]` if this thread cannot set handlers."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [
        signal_number for signal_number in _TERMINATION_SIGNALS if signal.getsignal(signal_number) == handler
    ]


def _handle_termination_signal(signal_number: int, _frame: object) -> None:
    remove_all_directories()
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
