"""Whole lines from bytes that are still arriving."""

from typing import NamedTuple


class Block(NamedTuple):
    """Whole lines; none while a line that is too long is being passed over."""

    data: bytes
    line: int  # the number of its first line, from 1 in each file
    last: bool  # whether its file ends with it, for good
    too_long: bool = False  # said once of each such line
    unended: bool = False  # a last line that has no newline, and may not be whole


class Follower:
    """`peek` shows the next lines, and shows them again until they are passed to `take`.

    Neither waits. A subclass says where the bytes come from.
    """

    def __init__(self, name: str, longest_line: int) -> None:
        self.name = name
        self.longest_line = longest_line
        self.ended = False
        self.header: str | None = None  # its reader's, which is stored with the position
        self._lines = 0
        self._skipping = False

    def _ahead(self, size: int) -> tuple[bytes, bool]:
        """Up to `size` of the next bytes, and whether no more will follow them."""
        raise NotImplementedError

    def _pass(self, size: int) -> None:
        raise NotImplementedError

    def _may_be_whole(self, line: bytes) -> bool:
        """Whether to offer a line that has no newline, though more could be written."""
        return False

    def finish(self) -> None:
        self.ended = True

    def close(self) -> None:
        """Let go of whatever is open."""

    def peek(self, size: int) -> Block | None:
        """The lines in the next `size` bytes, or more if one is longer; None until there is one."""
        most = self.longest_line + 1
        while not self.ended:
            data, last = self._ahead(size := min(size, most))
            if not data:
                if not last:
                    break
                self.finish()
            elif self._skipping:
                if data == b"\r" and not last:
                    break
                end = data.find(b"\n") + 1 or data.find(b"\r", 0, -1) + 1
                self._skipping = not end
                self._pass(end or len(data.removesuffix(b"\r")) or 1)
                if not end:  # A line without end must not keep the caller waiting.
                    return Block(b"", self._lines, False)
            elif data[0] == 0:  # The hole left by a writer that keeps its offset when truncated.
                self._pass(len(data) - len(data.lstrip(b"\0")))
            elif end := len(data) if last else _end_of_lines(data):
                return Block(data[:end], self._lines + 1, last)
            elif len(data) == size < most:
                size = most
            elif len(data) == most:
                self._lines, self._skipping = self._lines + 1, True
                self._pass(0)
                return Block(b"", self._lines, False, too_long=True)
            elif self._may_be_whole(data):
                return Block(data, self._lines + 1, True, unended=True)
            else:
                break
        return None

    def take(self, data: bytes) -> None:
        """Move past `data`, some whole lines from the start of the last block."""
        self._lines += len(data.splitlines()) if b"\r" in data else data.count(b"\n")
        self._pass(len(data))


def _end_of_lines(data: bytes) -> int:
    """A carriage return at the very end may yet be followed by a line feed."""
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
