"""What a service printed, out of the lines that Docker or a Kubernetes runtime wrapped it in."""

import re
from contextlib import suppress
from typing import NamedTuple

from streamprc._logs.formats.text import rejoined, wrong_encoding
from streamprc._logs.layout import UTF8
from streamprc._logs.paths import Record, decoded, opened

# A time, the stream, and a tag: P for part of a line, or F for its end.
CRI_LINE = re.compile(
    rb"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+)) (stdout|stderr) ([PF])[!-~]*(?: (.*))?"
)
_DOCKER_KEYS = {"log", "stream", "time"}
_NOT_WRAPPED = "this is not a line of a container's log, as those above it are."


class Printed(NamedTuple):
    first: int  # the index of its first line, and of its last
    last: int
    record: Record
    problem: str = ""  # why the line is bad, if it is


class _Piece(NamedTuple):
    """One line of the container's log. The text ends in a line feed unless more of it follows."""

    envelope: Record
    text: bytes


def is_wrapped(line: bytes) -> bool:
    return _piece(line) is not None


def _piece(line: bytes) -> _Piece | None:
    if cri := CRI_LINE.fullmatch(line):
        time, stream, tag, text = cri.groups(b"")
        envelope = {"log": None, "stream": stream.decode(), "time": time.decode()}
        return _Piece(envelope, text + b"\n" if tag == b"F" else text)
    with suppress(ValueError, RecursionError):
        record = decoded(line)
        is_docker = type(record) is dict and record.keys() - {"attrs"} == _DOCKER_KEYS
        if is_docker and type(record["log"]) is type(record["stream"]) is str:
            return _Piece(record, record["log"].encode(errors="surrogatepass"))
    return None


def unwrapped(lines: list[bytes], *, final: bool) -> tuple[list[Printed], int]:
    """What was printed, and how many lines that took. Long lines come in parts, and are joined.

    Reading stops before a row whose last part is still to come.
    """
    whole: list[Printed] = []
    begun: dict[str, tuple[int, list[_Piece]]] = {}  # by stream
    for index, line in enumerate(lines):
        if (piece := _piece(line)) is None:
            # A progress bar's carriage returns break its line into pieces that have no envelope.
            if line.strip():
                problem = _NOT_WRAPPED if line.startswith(b"{") else ""
                whole.append(Printed(index, index, {"log": None}, problem))
            continue
        stream = piece.envelope["stream"]
        first, pieces = begun.setdefault(stream, (index, []))
        pieces.append(piece)
        if piece.text.endswith(b"\n"):
            whole.append(_printed(first, index, begun.pop(stream)[1]))
    read = len(lines)
    for first, pieces in begun.values():
        if final or not _may_be_row(pieces, is_newest=piece is pieces[-1]):
            whole.append(_printed(first, first, pieces))
        else:
            read = min(read, first)
    for printed in sorted(whole, key=lambda x: x.last, reverse=True):
        if printed.last >= read:
            read = min(read, printed.first)
    return sorted((x for x in whole if x.first < read), key=lambda x: x.first), read


def _may_be_row(pieces: list[_Piece], *, is_newest: bool) -> bool:
    """A progress bar may never end its line, and must not hold up the rows that follow it."""
    return is_newest or any(b"{" in piece.text for piece in pieces)


def _printed(first: int, last: int, pieces: list[_Piece]) -> Printed:
    """The service's keys are there by themselves, and under `log`. A logger may put a prefix."""
    try:
        text = rejoined(piece.text for piece in pieces)
    except UnicodeError:
        is_row = any(b'{"' in piece.text for piece in pieces)
        return Printed(first, last, {"log": None}, wrong_encoding(UTF8) if is_row else "")
    own = opened(text[max(text.find('{"'), 0) :])
    record = pieces[-1].envelope | {"log": own} | (own if type(own) is dict else {})
    return Printed(first, last, record)
