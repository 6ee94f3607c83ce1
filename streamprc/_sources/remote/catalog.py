"""A table as PostgreSQL's catalog describes it. Only names that the server has quoted enter SQL."""

from typing import NamedTuple

import pyarrow as pa

from streamprc._errors import InputError, quote
from streamprc._logs.formats.tables import WantedColumns
from streamprc._logs.layout import Layout
from streamprc._sources.addresses import Address
from streamprc._sources.remote.database import Database

# A name is taken as it is spelt, or else in small letters, as SQL would take it.
_TABLE = """
    SELECT c.oid::int8, format('%I.%I', nspname, relname), relkind = 'r' AND NOT relhassubclass
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
    LATERAL (VALUES (nspname || '.' || relname), (c.oid::regclass::text),
        (CASE WHEN pg_table_is_visible(c.oid) THEN relname::text END)) spellings (spelling)
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND spelling IN ($1, lower($1))
    ORDER BY spelling = $1 DESC LIMIT 1
"""
_COLUMNS = """
    SELECT attname::text, quote_ident(attname),
        format_type(CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END, NULL),
        EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary
            AND attnum = ANY (indkey))
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = $1::int8::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
INTEGERS = "smallint", "integer", "bigint"
NUMBERS = *INTEGERS, "numeric", "real", "double precision"
TIMES = "timestamp with time zone", "timestamp without time zone"
_READ_AS_THEY_ARE = (*NUMBERS, *TIMES, "boolean", "date", "json", "jsonb")


class TableColumn(NamedTuple):
    name: str
    quoted: str
    type: str
    is_key: bool

    @property
    def selected(self) -> str:
        """The driver would give an enum, or the type of an extension, as bytes."""
        if self.type.removesuffix("[]") in _READ_AS_THEY_ARE:
            return f"t.{self.quoted}::{self.type}"
        return f"t.{self.quoted}::text{'[]' * self.type.endswith('[]')}"


class Relation(NamedTuple):
    oid: int
    quoted: str
    is_plain: bool  # It is no view, and has no partitions.
    columns: list[TableColumn]
    wanted: list[TableColumn]
    cursor: TableColumn | None


def describe(database: Database, address: Address, layout: Layout) -> Relation:
    name = address.options["table"]
    if not (found := database.rows(_TABLE, name)):
        raise InputError(f"{address}: there is no table or view {quote(name)}.")
    oid, quoted, is_plain = found[0]
    columns = {row[0]: TableColumn(*row) for row in database.rows(_COLUMNS, oid)}
    try:
        paths = WantedColumns(pa.schema((x, pa.string()) for x in columns), layout).paths
    except InputError as error:
        raise InputError(f"{address}: {error}") from None
    names = {path.keys[0] for path in paths.values()}
    wanted = [column for column in columns.values() if column.name in names]
    asked = address.options.get("cursor", "")
    cursor = columns.get(asked) or columns.get(asked.lower())
    if asked and not cursor:
        raise InputError(
            f"{address}: there is no column {quote(asked)} for the cursor. "
            f"The columns are {', '.join(map(quote, columns))}."
        )
    # A missing privilege is told now.
    database.rows(f"SELECT {', '.join(x.selected for x in wanted)} FROM {quoted} t LIMIT 0")
    return Relation(oid, quoted, is_plain, list(columns.values()), wanted, cursor)
