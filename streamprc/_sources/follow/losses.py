"""What to say when rows may have been lost, counted twice or left waiting."""

from collections.abc import Container, Iterable, Iterator

from streamprc._sources.folders import shown
from streamprc._sources.follow.cursor import Cursor
from streamprc._sources.follow.history import History
from streamprc._sources.follow.listing import Entry, Role
from streamprc._sources.follow.tracing import Trace


def gaps(
    trace: Trace,
    new: list[Entry],
    history: History,
    *,
    literal: Container[str],
    had_rows: Container[str],
    exports: bool,
) -> Iterator[str]:
    """`literal` holds the logs that are named in full, and `had_rows` those that have had any."""
    changed = [entry for cursor, entry in trace.found.items() if not cursor.is_unchanged(entry)]
    rotated = {entry.log for entry in [*new, *changed] if entry.role is Role.ROTATED}
    replaced = {entry.log for entry in new if entry.role is Role.LIVE}
    # Rotation removes the oldest first, so nothing is missed while a known file remains.
    explained = {x.log for x in [*trace.found, *trace.undecided] if x.is_distinct or x.is_held}
    for cursor in trace.lost:
        log = cursor.log
        is_in_use = log in replaced or log in rotated or log in literal
        is_exported_again = exports and log in replaced and log not in rotated
        if cursor.ended or is_exported_again or (_seems_finished(cursor) and not is_in_use):
            continue
        explained.add(log)
        if not history.is_kept_elsewhere(cursor):
            yield (
                f"{shown(log)} was truncated or removed, and no rotated copy was found. Any rows "
                f"that it had after line {cursor.record['lines']:,} are gone for good, and any "
                "that are written again may be counted again."
            )
    for log in sorted(rotated - explained):
        if log in had_rows:
            yield (
                f"{shown(log)} is rotated faster than it is read, so whole files of it may be "
                "gone for good. Keep more rotated files."
            )


def _seems_finished(cursor: Cursor) -> bool:
    """It lay idle, or it came whole and was watched until it went."""
    came_whole = cursor.entry is not None and not cursor.has_grown and cursor.silence
    return cursor.is_read and bool(cursor.record["idle"] or came_whole)


def replacement_notes(cursors: Iterable[Cursor]) -> list[str]:
    return [
        f"{shown(cursor.log)} was replaced by a file that starts with other rows, and all of "
        "that is counted. Any rows that the old file had too are counted twice."
        for cursor in cursors
        if cursor.record["replaces"] and cursor.record["lines"] and not cursor.record["copied"]
    ][:1]


def unended_notes(cursors: Iterable[Cursor]) -> list[str]:
    return [
        f"{shown(cursor.name)} ends in a line that seems unfinished, which is not counted yet."
        for cursor in cursors
        if cursor.is_waiting_for_newline
    ][:1]
