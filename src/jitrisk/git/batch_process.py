"""A long-lived git process that answers each line on its stdin, such as `git cat-file --batch`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, cast

from jitrisk.text import encode

# Every platform's pipe holds this much. A larger write could block while git waits for its output to be read.
_MAX_REQUEST_BYTES = 4096


class BatchProcess:
    """Only one thread may use an instance at a time."""

    def __init__(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        self._process = Popen(command, cwd=cwd, env=env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        self._stdin = cast(IO[bytes], self._process.stdin)
        self._stdout = cast(IO[bytes], self._process.stdout)
        self.env = env
        self.pending_count = 0
        """The number of requests that were sent and whose responses are not yet read."""

    def iter_responses(self, requests: Iterable[str], *, has_content: bool) -> Iterator[tuple[bytes, bytes]]:
        """Yield the header line and the content of the response to each of `requests`.

        With `has_content`, a header that ends in a size is followed by that many bytes and a newline.
        Raise `EOFError` if git exits.
        """
        for lines in _batch_lines(requests):
            self.pending_count = len(lines)
            with suppress(OSError):  # If git has exited, reading its output fails too.
                self._stdin.write(b"".join(lines))
                self._stdin.flush()
            while self.pending_count:
                yield self._read_response(has_content)

    def _read_response(self, has_content: bool) -> tuple[bytes, bytes]:
        header = self._stdout.readline()
        content, terminator = b"", header[-1:]
        size = header[:-1].rpartition(b" ")[2]
        if has_content and size.isdigit():
            content, terminator = self._stdout.read(int(size)), self._stdout.read(1)
        if terminator != b"\n":
            raise EOFError
        self.pending_count -= 1
        return header[:-1], content

    def wait(self) -> int:
        return self._process.wait()

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._stdin.close()
        self._stdout.close()
        self._process.wait()


def _batch_lines(requests: Iterable[str]) -> Iterator[list[bytes]]:
    """Yield the encoded lines of `requests`, in batches of one line or of at most `_MAX_REQUEST_BYTES`."""
    lines: list[bytes] = []
    byte_count = 0
    for request in requests:
        # Git would answer each line of a request, and shift all later responses. An empty one is `missing`.
        line = b"\n" if "\n" in request else encode(request + "\n")
        if lines and byte_count + len(line) > _MAX_REQUEST_BYTES:
            yield lines
            lines, byte_count = [], 0
        lines.append(line)
        byte_count += len(line)
    if lines:
        yield lines
