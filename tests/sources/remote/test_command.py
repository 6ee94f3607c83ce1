"""What must hold for every kind of server."""

import gzip
import json
import signal
import sys
import time
from contextlib import closing
from urllib.error import HTTPError

import pytest

from streamprc._render.document import to_json
from streamprc._sources.addresses import without_password
from streamprc._sources.remote import kafka, poller
from tests.cli.running import counted, streamprc
from tests.cli.watch.conftest import started  # noqa: F401
from tests.cli.watch.driving import Stepped, append, counts_in, jsonl, recount, sample_rows
from tests.sources.remote.servers import HOST, PASSWORD, Relay, closed_port
from tests.storage.waiting import until


class InBucket:
    def __init__(self, bucket):
        self._bucket, self.port = bucket, bucket.server.port

    def address(self, port=None):
        return self._bucket.address("", port).replace("s3://", f"s3://testing:{PASSWORD}@")

    def add(self, rows):
        self._bucket.put(f"{rows[0]['id']}.jsonl", jsonl(rows))


class InTable:
    def __init__(self, database, name):
        self._database, self._name, self.port = database, name, database.port
        database.execute(
            f"CREATE TABLE {name} (n serial PRIMARY KEY, id text, t int8, y_true int, y_pred int, "
            "p float8, land text)"
        )

    def address(self, port=None):
        return f"{self._database.uri(port=port)}?table={self._name}&cursor=n"

    def as_labels(self, port=None):
        labels = without_password(self.address(port))
        return {"labels": labels, "id": "id", "time": "t", "wait": "1m"}

    def add(self, rows):
        columns = "id, t, y_true, y_pred, p, land"
        self._database.execute(
            f"INSERT INTO {self._name} ({columns}) SELECT {columns} "
            f"FROM json_populate_recordset(NULL::{self._name}, '{json.dumps(rows)}')"
        )


class InTopic:
    def __init__(self, cluster, name):
        self.cluster, self._name, self.port = cluster, name, cluster.port

    def address(self, port=None):
        return f"kafka://{HOST}:{port or self.port}/{self._name}"

    def add(self, rows):
        self.cluster.send(self._name, map(json.dumps, rows))


@pytest.fixture
def bucket_of_rows(bucket):
    return InBucket(bucket)


@pytest.fixture
def table_of_rows(database, name):
    return InTable(database, name)


@pytest.fixture
def topic_of_rows(cluster, name):
    return InTopic(cluster, name)


@pytest.fixture(params=["bucket", "table", "topic"])
def server(request):
    return request.getfixturevalue(f"{request.param}_of_rows")


@pytest.fixture
def way(server, monkeypatch):
    """To the server. It can be cut and mended."""
    if isinstance(server, InTopic):
        monkeypatch.setattr(kafka, "TIMEOUT_SECONDS", 1)
        yield server.cluster
        server.cluster.mend()
    else:
        with closing(Relay(server.port)) as relay:
            yield relay


def settle(watch, condition):
    def turned():
        watch.monitor.turn()
        return condition()

    until(turned)


def rows_read(watch, feed="log"):
    return watch.monitor.health.progress[feed].rows


def test_every_role_gives_what_a_file_gives(server, tmp_path):
    server.add(rows := sample_rows(300))
    append(file := tmp_path / "rows.jsonl", jsonl(rows))

    def scored(where):
        flags = "--id id --time t --wait 5m --score p --threshold 0.5 --by land --json"
        others = ["--labels", file, "--reference", where, "--baseline", where]
        as_log = counted(streamprc("report", [where], others, flags).json)
        as_labels = counted(streamprc("report", file, ["--labels", where], flags).json)
        return [[x[key] for key in ("n", "classes", "segments")] for x in (as_log, as_labels)]

    assert scored(server.address()) == scored(file)


def test_backlog_of_partitions_meets_its_labels(topic_of_rows, table_of_rows):
    topic_of_rows.add(rows := sample_rows(2_000))
    table_of_rows.add(rows)
    flags = table_of_rows.as_labels()
    with closing((watch := Stepped(topic_of_rows.address(), **flags)).monitor):
        settle(watch, lambda: watch.monitor.health.is_ready)
        assert watch.monitor._runner.join.stats.matched == len(rows)


def test_outage_is_a_problem_that_holds_up_no_other_log_and_loses_nothing(server, way, tmp_path):
    rows, state = sample_rows(40), tmp_path / "state"
    (file := tmp_path / "app.log").touch()
    server.add(rows[:10])
    watch = Stepped([server.address(way.port), file], state)
    settle(watch, lambda: rows_read(watch) == 10)
    way.cut()
    settle(watch, lambda: watch.monitor.health.problems)
    append(file, jsonl(rows[10:20]))
    settle(watch, lambda: rows_read(watch) == 20)
    watch.stop()
    with closing((watch := Stepped([server.address(way.port), file], state)).monitor):
        settle(watch, lambda: watch.monitor.health.problems)
        assert PASSWORD not in watch.monitor.health.problems[0]
        way.mend()
        server.add(rows[20:])
        settle(watch, lambda: rows_read(watch) == 40 and not watch.monitor.health.problems)
        assert counts_in(json.loads(to_json(watch.monitor.summary()))) == recount(rows)


def test_restart_waits_for_the_labels_before_it_reads_the_backlog(table_of_rows, tmp_path):
    rows, state = sample_rows(100), tmp_path / "state"
    (file := tmp_path / "app.log").touch()
    with closing(Relay(table_of_rows.port)) as way:
        flags = table_of_rows.as_labels(way.port)
        Stepped(file, state, **flags).monitor.close()
        way.cut()
        append(file, jsonl(rows))
        table_of_rows.add(rows)
        with closing((watch := Stepped(file, state, **flags)).monitor):
            for _ in range(3):
                watch.monitor.turn()
            assert watch.monitor.health.problems
            way.mend()
            settle(watch, lambda: watch.monitor.health.is_ready)
            assert watch.monitor._runner.join.stats.matched == len(rows)


def test_server_that_hangs_is_a_problem(database, table_of_rows, name, monkeypatch):
    monkeypatch.setattr(poller, "SILENT_SECONDS", 0.2)
    table_of_rows.add(sample_rows(5))
    with closing((watch := Stepped(table_of_rows.address())).monitor):
        with database.transaction(f"LOCK {name}"):
            settle(watch, lambda: watch.monitor.health.problems)
            assert "does not answer" in watch.monitor.health.problems[0]
        settle(watch, lambda: rows_read(watch) == 5 and not watch.monitor.health.problems)


@pytest.mark.parametrize("command", ["report", "watch"])
def test_server_that_was_never_there_gets_one_line(server, command, monkeypatch):
    monkeypatch.setattr(kafka, "TIMEOUT_SECONDS", 0.5)
    with closed_port() as port:
        refusal = streamprc(command, [server.address(port)]).refusal
    assert f"{HOST}:{port}" in refusal
    assert "connect" in refusal.lower()
    assert PASSWORD not in refusal


@pytest.mark.parametrize(
    ("address", "module", "extra"),
    [
        (f"kafka://{HOST}:{{}}/t", "confluent_kafka", "kafka"),
        (f"postgresql://{HOST}:{{}}/db?table=t", "adbc_driver_postgresql", "postgres"),
    ],
)
def test_missing_extra_says_what_to_install(address, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with closed_port() as port:
        assert f'pip install ".[{extra}]"' in streamprc("report", address.format(port)).refusal


def test_all_three_count_each_row_once_through_kills_and_show_no_password(
    started,  # noqa: F811
    bucket_of_rows,
    topic_of_rows,
    table_of_rows,
    database,
    tmp_path,
):
    rows, state = [], tmp_path / "state"

    def write():
        for server in bucket_of_rows, topic_of_rows, table_of_rows:
            server.add(more := sample_rows(50, len(rows)))
            rows.extend(more)

    with closing(Relay(database.port)) as way:
        logs = [bucket_of_rows.address(), topic_of_rows.address(), table_of_rows.address(way.port)]
        for pause in 0, 1.1:  # before a save, and after one
            write()
            watch = started(*logs, "--state", state, "--port", 0)
            watch.reaches(len(rows))
            write()
            time.sleep(pause)
            watch.end(signal.SIGKILL)
        watch = started(*logs, "--state", state, "--port", 0)
        assert counts_in(watch.reaches(len(rows))) == recount(rows)
        way.cut()
        watch.until(lambda: _is_failing(watch))
        shown = [watch.get(route) for route in ("", "metrics", "report.json")]
        assert watch.end(signal.SIGTERM) == 0
    shown += watch.stdout, watch.stderr, gzip.decompress(state.read_bytes()).decode()
    assert not any(PASSWORD in text for text in shown)


def _is_failing(watch):
    try:
        watch.get("healthz")
    except HTTPError as error:
        with error:
            return error.code == 503 and b"postgresql://reader@" in error.read()
    return False


def test_changed_password_goes_on_from_the_same_state(started, database, table_of_rows, tmp_path):  # noqa: F811
    database.execute("CREATE USER rotated IN ROLE pg_read_all_data")
    rows, state = sample_rows(20), tmp_path / "state"
    append(file := tmp_path / "app.log", jsonl(rows))
    for password, known in ("first@one", 10), ("second/one", 20):
        database.execute(f"ALTER USER rotated PASSWORD '{password}'")
        table_of_rows.add(rows[known - 10 : known])
        labels = table_of_rows.address().replace(f"reader:{PASSWORD}", f"rotated:{password}")
        flags = "--id", "id", "--wait", "1d", "--state", state, "--port", 0
        watch = started(file, "--labels", labels, *flags)
        assert counts_in(watch.reaches(known)) == recount(rows[:known])
        assert password not in watch.get("metrics") + watch.get("")
        assert watch.end(signal.SIGTERM) == 0
        assert password.encode() not in state.read_bytes()


def test_saved_state_in_a_bucket_is_a_baseline(bucket, tmp_path):
    append(file := tmp_path / "rows.jsonl", jsonl(sample_rows(200)))
    streamprc("report", file, "--save", state := tmp_path / "old.state")
    bucket.put("old.state", state.read_bytes())
    local, remote = (
        streamprc("report", file, "--json", ["--baseline", x]).json
        for x in (state, bucket.address("old.state"))
    )
    assert remote == local
