"""S3, PostgreSQL and Kafka, beside their bare clients."""

import io
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stdout, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet

from benchmarks.harness import Figure, duration, interleave
from streamprc._cli.app import run
from streamprc._cli.checks import watch_spec
from streamprc._cli.flags import Flags
from streamprc._pipeline.monitor import Monitor
from tests.sources.remote import servers

ROWS = 1_000_000
OBJECTS = 20
MESSAGES = 300_000  # The mock keeps only 5 MiB of each partition.
ROUNDS = 3


def figures() -> Iterator[Figure]:
    truth = np.random.default_rng(0).integers(0, 2, (2, ROWS))
    table = pa.table({"id": np.arange(ROWS), "y_true": truth[0], "y_pred": truth[1]})
    with tempfile.TemporaryDirectory() as folder:
        parts = Path(folder, "parts")
        parts.mkdir()
        for n, batch in enumerate(table.to_batches(ROWS // OBJECTS)):
            pyarrow.parquet.write_table(pa.table(batch), parts / f"{n}.parquet")
        for file in parts.iterdir():  # `watch` waits for a file that is new.
            os.utime(file, (0, 0))
        yield from _s3(parts)
        yield from _postgres(table, parts)
        yield from _kafka(table[:MESSAGES], Path(folder, "log.jsonl"))


def _s3(parts: Path) -> Iterator[Figure]:
    with closing(servers.S3()) as server:
        os.environ.update(servers.AWS)
        server.client.create_bucket(Bucket="logs")
        for file in parts.iterdir():
            server.client.put_object(Bucket="logs", Key=file.name, Body=file.read_bytes())

        def fetch() -> None:
            store = pyarrow.fs.S3FileSystem(endpoint_override=server.endpoint, region="us-east-1")
            for info in store.get_file_info(pyarrow.fs.FileSelector("logs")):
                store.open_input_file(info.path).read()

        address = f"s3://logs/?endpoint_override={server.endpoint}"
        yield from _compare(f"{OBJECTS} Parquet objects in S3", ROWS, address, fetch, parts)


def _postgres(table: pa.Table, parts: Path) -> Iterator[Figure]:
    with closing(servers.Postgres()) as server:
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.adbc_ingest("log", table)
        server.execute("ALTER TABLE log ADD PRIMARY KEY (id);\nVACUUM ANALYZE log")

        def fetch() -> None:
            with server.connect() as connection, connection.cursor() as cursor:
                cursor.execute("SELECT * FROM log ORDER BY id")
                cursor.fetch_arrow_table()

        yield from _compare("PostgreSQL", ROWS, f"{server.uri()}?table=log&cursor=id", fetch, parts)


def _kafka(table: pa.Table, log: Path) -> Iterator[Figure]:
    from confluent_kafka import Consumer, TopicPartition

    lines = ['{{"y_true":{y_true},"y_pred":{y_pred}}}\n'.format(**x) for x in table.to_pylist()]
    log.write_text("".join(lines))
    with closing(servers.Kafka()) as server:
        for start in range(0, len(lines), 50_000):
            server.send("log", lines[start : start + 50_000])

        def fetch() -> None:
            settings = {"group.id": "bare", "fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100}
            with closing(Consumer({"bootstrap.servers": server.broker, **settings})) as consumer:
                partitions = consumer.list_topics("log").topics["log"].partitions
                consumer.assign([TopicPartition("log", number, 0) for number in partitions])
                left = len(lines)
                while left:
                    left -= len([message.value() for message in consumer.consume(20_000, 0.02)])

        yield from _compare("Kafka's mock", len(lines), f"kafka://{server.broker}/log", fetch, log)


def _compare(
    source: str, rows: int, address: str, fetch: Callable[[], None], local: Path
) -> Iterator[Figure]:
    for command in _report, _watch:
        ours, bare, on_disk = interleave(
            lambda command=command: lambda: command(address, rows),
            lambda: fetch,
            lambda command=command: lambda: command(str(local), rows),
            rounds=ROUNDS,
        )
        share = ours / (2 * bare + on_disk)
        yield Figure(
            f"`{command.__name__[1:]}` of {rows:,} rows from {source}",
            duration(ours),
            f"the bare client: {duration(bare)}; local files: {duration(on_disk)}",
            f"{share:.2f}x the target",
            "twice the client, plus the files",
            share <= 1,
        )


def _report(address: str, rows: int) -> None:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        run(["report", address])
    assert f"{rows:,} rows" in printed.getvalue()


def _watch(address: str, rows: int) -> None:
    with closing(Monitor(watch_spec([address], Flags()), None)) as monitor:
        while monitor.health.progress["log"].rows < rows:
            if not monitor.turn():
                time.sleep(0.01)
