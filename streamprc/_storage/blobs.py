"""A record in gzip, which supplies the checksum."""

import zlib
from collections.abc import Callable
from io import BytesIO
from typing import Any

from streamprc._accumulators.base import Mergeable, core_of
from streamprc._accumulators.building import build
from streamprc._accumulators.records.reader import RecordReader
from streamprc._accumulators.records.writer import write
from streamprc._counts.state import State
from streamprc._errors import InputError, StateError, quote

MAX_RECORD_BYTES = 256 << 20

_GZIP = 16 + zlib.MAX_WBITS
_MAGIC = b"\x1f\x8b"
# Deflate shrinks at most 1,032-fold, so one read inflates to no more than 17 MB.
_READ_BYTES = 1 << 14


def dumps(x: Mergeable) -> bytes:
    """The state of an accumulator or a `Segmented`, as bytes; of a view, that of its snapshot.

    >>> from streamprc import Confusion, dumps, loads
    >>> m = Confusion(window=1000)
    >>> m.update_many([1, 1], [1, 0])
    >>> loads(dumps(m)) == m
    True
    """
    return dumps_with(x, None)


def loads(data: bytes | bytearray | memoryview) -> Any:
    """The accumulator that `dumps` stored. It runs no code from `data`.

    Its clock is `time.time`, and it stays at its saved *now* until it is fed or advanced.

    >>> from streamprc import Confusion, dumps, loads
    >>> loads(dumps(Confusion.from_counts(tp=1, fn=3))).recall()
    0.25
    """
    return loads_with(data)[0]


def dumps_with(x: Mergeable, extra: object) -> bytes:
    require_accumulator(x)
    return dump_state(core_of(x).state(), extra)


def dump_state(state: State, extra: object = None) -> bytes:
    # The digits of scores hardly repeat: the usual level takes six times as long to save 6%.
    has_scores = any(x.score is not None and x.score.any() for x in state.parts.values())
    level = zlib.Z_BEST_SPEED if has_scores else zlib.Z_DEFAULT_COMPRESSION
    deflater, pieces, size = zlib.compressobj(level, wbits=_GZIP), [], 0
    for piece in write(state, extra):
        size += len(piece)
        if size > MAX_RECORD_BYTES:
            raise StateError(
                f"Cannot store a record past the limit of {MAX_RECORD_BYTES >> 20} MiB, since it "
                "could not be loaded. Use a shorter window or a longer step, or store a snapshot()."
            )
        pieces.append(deflater.compress(piece))
    return b"".join([*pieces, deflater.flush()])


def loads_with(data: bytes | bytearray | memoryview, source: str = "the bytes") -> tuple[Any, Any]:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise InputError(f"loads takes bytes, not {quote(data)}. To read a file, use load.")
    record = RecordReader().read(inflate(BytesIO(data).read, source), source)
    return build(record.state), record.extra


def require_accumulator(x: object) -> None:
    if not isinstance(x, Mergeable):
        raise InputError(f"Cannot store {quote(x)}. Pass an accumulator or a Segmented first.")


def inflate(read: Callable[[int], bytes], source: str) -> bytearray:
    """The text of a record. It stops reading at the first fault, and at the limit."""

    def refusal(cause: str) -> StateError:
        return StateError(f"Cannot load {source}: {cause}")

    chunk = read(_READ_BYTES)
    if not chunk:
        raise refusal("it is empty.")
    if not _MAGIC.startswith(chunk[:2]):
        raise refusal("it is not streamprc state, which is gzip. Pass what save or dumps wrote.")
    inflater, text = zlib.decompressobj(_GZIP), bytearray()
    while chunk and not inflater.eof:
        try:
            text += inflater.decompress(chunk)
        except zlib.error as error:
            raise refusal(f"it is damaged ({error}).") from None
        if len(text) > MAX_RECORD_BYTES:
            raise refusal(f"it inflates past the limit of {MAX_RECORD_BYTES >> 20} MiB.")
        chunk = read(_READ_BYTES)
    if not inflater.eof:
        raise refusal("it is truncated.")
    if chunk or inflater.unused_data:
        raise refusal("other bytes follow its end. Keep each state apart, and merge them.")
    return text
