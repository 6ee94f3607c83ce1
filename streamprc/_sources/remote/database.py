"""A connection to PostgreSQL that only reads, and keeps no transaction open."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode

import pyarrow as pa

from streamprc._errors import InputError
from streamprc._extras import require_extra
from streamprc._sources.addresses import Address
from streamprc._sources.remote.client import TIMEOUT_SECONDS, OutageError, sentence

OWN_OPTIONS = "table", "cursor"
_DEFAULTS = {
    "application_name": "streamprc",
    "client_encoding": "UTF8",
    "connect_timeout": TIMEOUT_SECONDS,
    # Without these, a connection whose peer has vanished would be waited on for hours.
    "keepalives_idle": TIMEOUT_SECONDS,
    "keepalives_interval": TIMEOUT_SECONDS,
    "keepalives_count": 3,
    "tcp_user_timeout": 4_000 * TIMEOUT_SECONDS,
}
# Settings are local to the transaction, since a pooler may lend the session to others.
_BEGIN = "BEGIN READ ONLY", "SET LOCAL DateStyle = ISO", "SET LOCAL synchronize_seqscans = off"
_BATCH_BYTES = 2 << 20
_DRIVER_WORDS = re.compile(
    r"^[A-Z_]+: |\[libpq\] |Failed to [\w ]+(?:'[^']*')?: |(?:ERROR|FATAL): +"
    r"|(?:Query was|SQLSTATE|LINE \d+):.*|\. Vendor code.*",
    re.DOTALL,
)
_REFUSAL = re.compile(r"password|authentication|pg_hba|does not exist|denied|invalid|URI")


class Database:
    def __init__(self, address: Address) -> None:
        self._address = address
        require_extra("adbc_driver_postgresql", "postgres")
        self._driver = require_extra("adbc_driver_postgresql.dbapi", "postgres")
        self._connection: Any = None
        options = {k: v for k, v in address.options.items() if k not in OWN_OPTIONS}
        login = {"user": address.user, "password": address.password}
        options |= {name: value for name, value in login.items() if value}
        query = urlencode(_DEFAULTS | options, quote_via=quote)
        self._uri = f"postgresql://{address.location}?{query}"

    def connect(self) -> None:
        with self._translated():
            self._connection = self._driver.connect(self._uri, autocommit=True)

    def rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self._transaction() as cursor:
            cursor.execute(query, parameters or None)
            return list(cursor.fetchall())

    def value(self, query: str) -> Any:
        """None if there is no row."""
        return next((row[0] for row in self.rows(query)), None)

    def batches(self, query: str, most_rows: int) -> Iterator[pa.RecordBatch]:
        """They go by way of a file, so that the transaction does not wait for the counting."""
        with self._translated(), tempfile.TemporaryFile() as file:
            with self._transaction() as cursor:
                size = {"adbc.postgresql.batch_size_hint_bytes": str(_BATCH_BYTES)}
                cursor.adbc_statement.set_options(**size)
                cursor.execute(query)
                reader = cursor.fetch_record_batch()
                with pa.ipc.new_stream(file, reader.schema) as writer:
                    for batch in reader:
                        writer.write_batch(batch)
            file.seek(0)
            for batch in pa.ipc.open_stream(file):
                for start in range(0, len(batch), most_rows):
                    yield batch.slice(start, most_rows)

    @contextmanager
    def _transaction(self) -> Iterator[Any]:
        """After an error the connection is closed, which ends the transaction."""
        with self._translated(), self._connection.cursor() as cursor:
            cursor.executescript("; ".join(_BEGIN))
            yield cursor
            cursor.executescript("COMMIT")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (self._driver.Error, pa.ArrowException, OSError) as error:
            reason = _DRIVER_WORDS.sub("", str(error).replace(self._uri, self._address))
            kind = InputError if _REFUSAL.search(reason) else OutageError
            raise kind(f"{self._address}: {sentence(reason.strip().splitlines()[0])}") from None

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(self._driver.Error):
                connection.close()
