"""The text of a record as a state."""

import json
from typing import Any, NamedTuple

from streamprc._accumulators.records import header
from streamprc._accumulators.records.fields import fields
from streamprc._accumulators.records.tables import Tables
from streamprc._counts.settings import Settings
from streamprc._counts.state import Provenance, State
from streamprc._errors import Error, StateError, quote, require_sound

_FIELDS = "format", "version", "settings", "time", "labels", "segments", "cells", "items", "extra"


class Record(NamedTuple):
    state: State
    extra: Any


class RecordReader:
    """It remembers the last settings that it read, since a fleet's records all have the same."""

    def __init__(self) -> None:
        self._last: tuple[Any, Settings] | None = None

    def read(self, text: bytes | bytearray, source: str) -> Record:
        """Raises only `StateError`, which names `source`."""
        try:
            stored = _parse(text)
        except StateError as error:
            raise StateError(f"Cannot load {source}: {error}") from None
        try:
            return self._read(stored)
        except Error as error:
            raise StateError(f"Cannot load {source}, whose record is impossible: {error}") from None

    def _read(self, stored: dict[str, Any]) -> Record:
        is_provisional = stored["version"] > 2 and "provisional" in stored
        later = ["unsure"] * (stored["version"] > 1) + ["provisional"] * is_provisional
        fields(stored, "it", [*_FIELDS, *later])
        written = stored["settings"], stored["version"]
        if self._last is None or self._last[0] != written:
            self._last = written, header.read_settings(*written)
        settings = self._last[1]
        moment = header.read_time(stored["time"], settings, stored["version"])
        labels = header.read_labels(stored["labels"], settings)
        segments = header.read_segments(stored["segments"], settings)
        tables = Tables(settings, moment, len(labels) - 1, segments, stored["version"])
        parts = tables.read(stored["cells"], stored["items"])
        unsure = header.read_unsure(stored.get("unsure", []), segments, settings)
        span = header.read_provisional(stored["provisional"], settings) if is_provisional else None
        state = State(settings, labels, moment, parts, unsure, Provenance(provisional=span))
        return Record(state, stored["extra"])


def _parse(text: bytes | bytearray) -> dict[str, Any]:
    """The JSON object, if it says that it is a record that this release can read."""
    try:
        stored: dict[str, Any] = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StateError(f"it is not streamprc state, since it is not JSON ({error}).") from None
    ours = type(stored) is dict and stored.get("format") == header.FORMAT
    require_sound(ours, "it is JSON, but not streamprc state. Pass what save or dumps wrote.")
    version = stored.get("version")
    if type(version) is not int or version < 1:
        raise StateError(f"its version is {quote(version)}, which no release has written.")
    if version > header.VERSION:
        raise StateError(
            f"it is in version {quote(version)} of the format, newer than the version "
            f"{header.VERSION} that this release reads. Upgrade streamprc."
        )
    return stored
