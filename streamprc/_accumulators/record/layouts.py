"""The columns in which each class's cells are stored, since their packed form may change."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from streamprc._accumulators.codecs.codec import Codec
from streamprc._accumulators.codecs.pairs import pair, unpair
from streamprc._accumulators.codecs.scores import ScoreCodec
from streamprc._accumulators.codecs.sets import (
    HIT,
    MISSED,
    SetCodec,
    detail,
    head,
    undetail,
    unhead,
)
from streamprc._input.sets import MAX_ITEMS
from streamprc._kernel.entries import Ints


class Layout(NamedTuple):
    columns: dict[str, tuple[int, int]]  # the least and greatest value of each
    pack: Callable[..., Any]
    unpack: Callable[[Ints], Sequence[Ints]]


def cell_layout(codec: Codec, labels: int) -> Layout:
    """For head cells. Labels are numbered from 1 to `labels`."""
    if isinstance(codec, SetCodec):
        return Layout(dict.fromkeys(("tp", "fp", "fn"), (0, MAX_ITEMS)), head, unhead)
    if isinstance(codec, ScoreCodec):
        return Layout({"true": (1, labels), "bin": (0, codec.last_bin)}, pair, unpair)
    return Layout({"true": (1, labels), "predicted": (0, labels)}, pair, unpair)


def item_layout(codec: Codec, labels: int) -> Layout | None:
    """For detail cells, if the codec makes any."""
    if isinstance(codec, SetCodec) and codec.per_label:
        return Layout({"label": (1, labels), "outcome": (HIT, MISSED)}, detail, undetail)
    return None
