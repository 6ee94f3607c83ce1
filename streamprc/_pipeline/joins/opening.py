"""Choosing a join, resuming one from its file, and reading the file of one that is not running."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any

from streamprc._accumulators.base import Mergeable
from streamprc._kernel.entries import NEVER
from streamprc._logs.layout import Layout
from streamprc._monitor.join.database import Database, visiting
from streamprc._monitor.join.journal import stored_targets
from streamprc._monitor.join.stats import JoinStats
from streamprc._pipeline.joins.blocks import Blocks
from streamprc._pipeline.joins.bulk import BulkJoin
from streamprc._pipeline.joins.direct import InOrder, OwnTruths
from streamprc._pipeline.joins.join import Join, StoredJoin
from streamprc._pipeline.joins.migration import old_labels, old_predictions
from streamprc._pipeline.joins.rules import JoinRules
from streamprc._pipeline.joins.stored import MonitorJoin

__all__ = ["JoinFile", "JoinRules", "open_join", "open_stored_join", "read_stored_join"]

_CACHE_KIB = 8 * 1024
_PAGE_BYTES = 16 * 1024  # A chunk of rows takes several.


@dataclass(frozen=True)
class JoinFile:
    """Only a `LabelJoin`'s file, and a monitor's of version 1 or 2, has counts of its own."""

    note: Any  # None in a LabelJoin's
    stats: JoinStats
    accumulators: list[Mergeable]  # the target, and then the settled rows if it has those
    settings: dict[str, Any]  # `wait` and `default`


def open_join(rules: JoinRules) -> Join:
    """With labels or ids, give it all the labels, then the log, and then call `finish` once."""
    if not (rules.has_labels or rules.has_ids):
        return OwnTruths(rules.wait)
    return InOrder(rules.wait) if rules.in_order else BulkJoin(rules)


def open_stored_join(rules: JoinRules, path: str | None, layout: Layout) -> StoredJoin:
    """`layout` is the log's. An older file stays as it is until the first commit."""
    database = Database(path, temporary_file=True)
    try:
        if database.open(_CACHE_KIB, _PAGE_BYTES):
            database.commit({})
        facts = database.facts()
        database.upgrade()
        if "settings" in facts:
            return _migrated(rules, database, facts, layout)
        return MonitorJoin(rules, database, Blocks(database, has_written=False), facts)
    except BaseException as error:
        database.close()
        if isinstance(error, sqlite3.Error):
            raise database.failure(error) from None
        raise


def _migrated(
    rules: JoinRules, database: Database, old: dict[str, Any], layout: Layout
) -> MonitorJoin:
    settled_until = max(old["now"] - rules.wait, NEVER)  # Those ids were not remembered.
    facts = {"now": old["now"], "stats": old["stats"], "forgotten_until": settled_until}
    join = MonitorJoin(rules, database, Blocks(database, has_written=True), facts)
    for rows in old_predictions(database, layout):
        join.adopt(rows, None)
    for rows in old_labels(database):
        join.adopt(None, rows)
    for table in "held", "records", "entries":
        database.execute(f"DELETE FROM {table}")
    return join


def read_stored_join(path: str) -> JoinFile | None:
    """None if its owner was killed before it had stored anything."""
    with visiting(path) as database:
        if database.open() or not (facts := database.facts()):
            return None
        accumulators = stored_targets(database) if "settings" in facts else []
    note, stats = json.loads(facts.get("note", "null")), JoinStats(**facts["stats"])
    return JoinFile(note, stats, accumulators, facts.get("settings", {}))
