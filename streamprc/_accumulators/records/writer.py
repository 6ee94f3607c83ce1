"""A state as the text of its record."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamprc._accumulators.records import header
from streamprc._counts.codecs.codec import StoredColumns
from streamprc._counts.keys import key_order
from streamprc._counts.state import State
from streamprc._errors import StateError
from streamprc._input.weights import from_limbs
from streamprc._kernel.entries import Entries, concatenate

# Encoding holds the GIL, so a column is encoded this many values at a time.
_PIECE = 4096
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def write(state: State, extra: object = None) -> Iterator[bytes]:
    """The record, in pieces."""
    return _pieces(_record(state.canonical()) | {"extra": _text(extra)})


def _record(state: State) -> dict[str, Any]:
    settings, keys = state.settings, sorted(state.parts, key=key_order)
    entries = concatenate([state.parts[key] for key in keys])
    rows, labels = bool(settings.extent.rows), len(state.labels) - 1
    cells = _table(entries.heads(), settings.codec.stored_cells(labels), state)
    if header.has_scores(state):
        cells["score"] = entries.scores()
    items = None
    if form := settings.codec.stored_items(labels):
        details = entries.take(entries.cell & 1 == 1)
        # In a row window, an item's time and weight are its row's.
        items = _columns(details, form) if rows else _table(details, form, state)
        if form.has_scores:
            items["score"] = details.scores()
    unsure = [place for place, key in enumerate(keys) if key in state.unsure]
    return {
        "format": header.FORMAT,
        "version": (version := header.least_version(state)),
        "settings": header.write_settings(settings, version),
        "time": header.write_time(state.moment, version),
        "labels": state.labels[1:],
        "segments": [_segment(key, state.parts[key]) for key in keys],
        "cells": cells,
        "items": items,
        **({"unsure": unsure} if version > 1 else {}),
        **header.write_provisional(state),
    }


def _segment(key: Any, entries: Entries) -> dict[str, Any]:
    heads = entries.heads()
    rows = len(heads) if heads.n is None else int(heads.n.sum())
    sizes = len(heads), len(entries) - len(heads)
    return header.write_segment(header.Segment(key, rows, entries.passed, *sizes))


def _columns(entries: Entries, form: StoredColumns) -> dict[str, Any]:
    return dict(zip(form.ranges, form.unpack(entries.cell), strict=True))


def _table(entries: Entries, form: StoredColumns, state: State) -> dict[str, Any]:
    settings, table = state.settings, _columns(entries, form)
    if settings.extent.step or state.moment.timed:
        table["pane" if settings.extent.step else "t"] = entries.times()
    if not settings.extent.rows:
        table["n"] = entries.counts()
    w = entries.w
    if w is not None and (w[:, 1].any() or (w[:, 0].view(np.int64) != entries.counts()).any()):
        table["w"] = w
    return table


def _pieces(value: object) -> Iterator[bytes]:
    if isinstance(value, dict):
        for index, (name, field) in enumerate(value.items()):
            yield f'{"," if index else "{"}"{name}":'.encode()
            yield from _pieces(field)
        yield b"}"
    elif isinstance(value, list | np.ndarray):
        yield b"["
        for start in range(0, len(value), _PIECE):
            piece = value[start : start + _PIECE]
            if isinstance(piece, np.ndarray):
                piece = from_limbs(piece) if piece.ndim == 2 else piece.tolist()
            yield b"," * bool(start) + _text(piece)[1:-1]
        yield b"]"
    else:
        yield value if isinstance(value, bytes) else _text(value)


def _text(value: object) -> bytes:
    try:
        # As JSON escapes, two lone surrogates in a label would be read back as one character.
        return _ENCODER.encode(value).encode("utf-8", "surrogatepass")
    except ValueError as error:
        raise StateError(f"Cannot store a value as JSON: {error}") from None
