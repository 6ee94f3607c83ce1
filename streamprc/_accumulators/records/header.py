"""The fields of a record other than its tables: the settings, the time, labels and segments."""

from itertools import pairwise
from time import time
from typing import Any, NamedTuple

from streamprc._accumulators.records.fields import fields, integer, listed
from streamprc._counts.codecs.pairs import PairCodec
from streamprc._counts.codecs.scores import ScoreCodec
from streamprc._counts.codecs.sets import SetCodec
from streamprc._counts.codecs.triples import TripleCodec
from streamprc._counts.keys import OVERFLOW, Key, key_parts
from streamprc._counts.labels import MAX_CLASSES
from streamprc._counts.probabilities.codec import ProbabilityCodec
from streamprc._counts.settings import Settings
from streamprc._counts.state import ALL_PANES, State
from streamprc._errors import StateError, quote, require_sound
from streamprc._input.durations import duration_text
from streamprc._input.labels import Label
from streamprc._input.times import FIRST_DATE, LAST_DATE
from streamprc._input.weights import MAX_ROWS
from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._windows.timekeeper import Moment

FORMAT = "streamprc"
VERSION = 3
CODECS = {
    codec.name: codec for codec in (PairCodec, ProbabilityCodec, ScoreCodec, SetCodec, TripleCodec)
}
# What version 1 lacks, and what it means there.
_LATER_SETTINGS = {"ignore": None, "unlabelled": False}
# Rows that came late, were ignored or have passed: centuries of any stream, and room to add up in
# an int64. More is stored as this, so that whatever is written can be read.
MAX_GONE = 1 << 53

_OVERFLOW_KEY = {"overflow": True}


class Segment(NamedTuple):
    """A window: how many entries of each table are its own, and the rows that those hold."""

    key: Key
    rows: int
    passed: int
    cells: int
    items: int


def has_scores(state: State) -> bool:
    """Whether its cells need the column `score`: all but those of a curve's own fixed grid do."""
    codec = state.settings.codec
    return isinstance(codec, ScoreCodec) and (
        not codec.digits or any(cells.scores().any() for cells in state.parts.values())
    )


def least_version(state: State) -> int:
    """Each state is written in the first that can hold it, so a fleet can upgrade gradually."""
    settings, arguments = state.settings, state.settings.arguments()
    if (
        settings.names
        or settings.codec.columns
        or state.provenance.provisional
        or has_scores(state)
        or settings.codec.first_version > 2
    ):
        return 3
    later = any(arguments.get(name, usual) != usual for name, usual in _LATER_SETTINGS.items())
    return 1 + bool(
        later or state.unsure or settings.extent.by_row or isinstance(settings.codec, TripleCodec)
    )


def _of_version(arguments: dict[str, Any], version: int) -> dict[str, Any]:
    return {k: v for k, v in arguments.items() if version > 1 or k not in _LATER_SETTINGS}


def write_settings(settings: Settings, version: int) -> dict[str, Any]:
    ahead = settings.max_ahead
    return {
        "class": settings.codec.name,
        **_of_version(settings.arguments(), version),
        "max_ahead": None if ahead is None else duration_text(ahead),
        "max_segments": settings.max_segments,
    } | ({"names": settings.names, "columns": settings.codec.columns} if version > 2 else {})


def read_settings(stored: Any, version: int) -> Settings:
    """They are checked as a constructor's arguments are."""
    name = stored.get("class") if type(stored) is dict else None
    if type(name) is not str or name not in CODECS:
        raise StateError(f"its class is {quote(name)}, which this release does not have.")
    require_sound(version >= CODECS[name].first_version, f"its version has no {name}.")
    own = _of_version(CODECS[name].parse().arguments(), version)
    common = [
        "class",
        "window",
        "step",
        "max_ahead",
        "max_segments",
        *["names", "columns"] * (version > 2),
    ]
    fields(stored, "settings", [*common, *own])
    codec = CODECS[name].parse(**{field: stored[field] for field in own})
    require_sound(version > 2 or stored.get("digits", 0) is not None, "its digits are null.")
    settings = Settings.parse(codec, stored["window"], stored["step"], time, stored["max_ahead"])
    if stored["max_segments"] is not None:
        settings = settings.with_segments(stored["max_segments"], stored.get("names"))
    require_sound(
        settings.segmented or stored.get("names") is None, "it has names, but no segments."
    )
    require_sound(type(stored.get("names")) is not dict, "its names are not a list.")
    columns = listed(stored.get("columns", []), "settings.columns")
    require_sound({*map(type, columns)} <= {int, str}, "its columns are not labels.")
    settings = settings.with_columns(columns)
    require_sound(list(settings.codec.columns) == columns, "its columns do not fit its settings.")
    # A step that was left to its default could differ from the one that numbered the panes.
    explicit = stored["step"] is not None or not settings.extent.step
    require_sound(explicit, "its settings are not written out: the step is missing.")
    return settings


def write_time(moment: Moment, version: int) -> dict[str, Any]:
    now, latest = (None if t == NEVER else t for t in (moment.now, moment.latest))
    late, ignored = min(moment.late, MAX_GONE), min(moment.ignored, MAX_GONE)
    stored = {"now": now, "latest": latest, "late": late, "timed": moment.timed}
    return stored | {"ignored": ignored} if version > 1 else stored


def read_time(stored: Any, settings: Settings, version: int) -> Moment:
    fields(stored, "time", ["now", "latest", "late", "timed", *["ignored"] * (version > 1)])
    now = latest = NEVER
    if stored["now"] is not None:
        require_sound(settings.extent.step, "time.now is set, but the window has no panes.")
        now = integer(stored["now"], "time.now", FIRST_DATE, LAST_DATE)
    if stored["latest"] is not None:
        require_sound(now != NEVER, "time.latest is set, but time.now is not.")
        latest = integer(stored["latest"], "time.latest", FIRST_DATE, now)
    timed = stored["timed"]
    if timed is not None and not (
        type(timed) is bool and (settings.extent.rows or settings.extent.by_row)
    ):
        raise StateError(f"time.timed is {quote(timed)}, but it is null, or a row window's bool.")
    late, ignored = (
        integer(stored.get(x, 0), f"time.{x}", 0, MAX_GONE) for x in ("late", "ignored")
    )
    return Moment(now, latest, False, late, timed, ignored)


def read_labels(stored: object, settings: Settings) -> list[Label | None]:
    labels = listed(stored, "labels")
    require_sound(
        len(labels) <= MAX_CLASSES, f"it has more labels than the limit of {MAX_CLASSES:,}."
    )
    kinds = set(map(type, labels))
    require_sound(
        kinds <= {int} or kinds <= {str}, "its labels are neither all integers nor all text."
    )
    require_sound(
        all(a < b for a, b in pairwise(labels)), "its labels are out of order, or repeated."
    )
    for item in labels:
        settings.codec.check(item, "a label")
        require_sound(item not in settings.codec.ignore, "it counts a label that it ignores.")
    return [None, *labels]


def write_segment(segment: Segment) -> dict[str, Any]:
    key = _OVERFLOW_KEY if segment.key is OVERFLOW else segment.key
    return segment._asdict() | {"key": key, "passed": min(segment.passed, MAX_GONE)}


def read_segments(stored: object, settings: Settings) -> list[Segment]:
    segments = [
        _read_segment(segment, f"segments[{index}]", settings.extent.rows)
        for index, segment in enumerate(listed(stored, "segments"))
    ]
    keys = {segment.key for segment in segments}
    require_sound(len(keys) == len(segments), "two segments have the same key.")
    if settings.max_segments is None:
        require_sound(
            keys == {None}, "it is not segmented, so it needs one segment, whose key is null."
        )
    else:
        within = len(keys - {OVERFLOW}) <= settings.max_segments
        require_sound(within, "it has more segments than max_segments.")
        require_sound(all(segment.rows for segment in segments), "a segment has no rows.")
    if settings.names:
        for key in keys:
            key_parts(settings.names, key)
    return segments


def read_unsure(stored: object, segments: list[Segment], settings: Settings) -> frozenset[Key]:
    places = listed(stored, "unsure")
    keys = [segments[integer(place, "unsure", 0, len(segments) - 1)].key for place in places]
    pooling = settings.extent.duration and any(segment.key is OVERFLOW for segment in segments)
    require_sound(
        not keys or (pooling and OVERFLOW not in keys),
        "it has unsure segments, but no overflow in a time window.",
    )
    return frozenset(keys)


def write_provisional(state: State) -> dict[str, Any]:
    """The field is left out unless some rows are provisional."""
    if (span := state.provenance.provisional) is None:
        return {}
    return {"provisional": span == ALL_PANES or list(span)}


def read_provisional(stored: object, settings: Settings) -> tuple[int, int]:
    if stored is True:
        return ALL_PANES
    panes = listed(stored, "provisional")
    require_sound(
        settings.extent.step and len(panes) == 2,
        "provisional is neither true nor the first and the last of some panes.",
    )
    first = integer(panes[0], "provisional[0]", NEVER, FOREVER)
    return first, integer(panes[1], "provisional[1]", first, FOREVER)


def _read_segment(stored: object, name: str, size: int) -> Segment:
    segment = fields(stored, name, Segment._fields)
    return Segment(
        _read_key(segment["key"], name),
        integer(segment["rows"], f"{name}.rows", 0, size or MAX_ROWS),
        integer(segment["passed"], f"{name}.passed", 0, MAX_GONE if size else 0),
        integer(segment["cells"], f"{name}.cells", 0, MAX_ROWS),
        integer(segment["items"], f"{name}.items", 0, MAX_ROWS),
    )


def _read_key(stored: Any, name: str) -> Key:
    if stored == _OVERFLOW_KEY:
        return OVERFLOW
    parts = stored if type(stored) is list else [stored]
    if not all(part is None or type(part) in (int, str) for part in parts):
        raise StateError(f"{name}.key is {quote(stored)}, not a label, null or a list of those.")
    key: Key = tuple(stored) if type(stored) is list else stored
    return key
