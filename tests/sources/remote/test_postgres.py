import time
from contextlib import closing
from urllib.parse import quote

import pytest

from streamprc._errors import InputError
from streamprc._sources.addresses import without_password
from streamprc._sources.remote import new_rows
from streamprc._sources.remote.client import OutageError
from streamprc._sources.remote.database import Database
from tests.cli.running import streamprc
from tests.sources.reading import Following, ids_in, whole
from tests.sources.remote.servers import PASSWORD, Relay


class Table:
    def __init__(self, database, name):
        self.database, self.name = database, name
        database.execute(
            f"CREATE TABLE {name} "
            "(id serial PRIMARY KEY, y_true int DEFAULT 1, at timestamptz DEFAULT now())"
        )

    def address(self, cursor="id"):
        return f"{self.database.uri()}?table={self.name}&cursor={cursor}"

    def insertion(self, count=1):
        return f"INSERT INTO {self.name} (y_true) SELECT 1 FROM generate_series(1, {count})"

    def add(self, count=1):
        self.database.execute(self.insertion(count))


@pytest.fixture
def table(database, name):
    return Table(database, name)


@pytest.fixture(params=[0, 30], ids=["no grace", "grace"])
def _any_grace(request, monkeypatch):
    monkeypatch.setattr(new_rows, "GRACE_SECONDS", request.param)


@pytest.fixture
def _small(monkeypatch):
    for limit, value in ("MOST_REMEMBERED", 6), ("PAGE_ROWS", 10), ("BATCH_ROWS", 4):
        monkeypatch.setattr(new_rows, limit, value)


def position_of(log):
    [position] = log.source.position()["sources"]["postgresql"].values()
    return position


@pytest.mark.usefixtures("_any_grace")
@pytest.mark.parametrize("cursor", ["id", "at"])
def test_row_that_commits_late_is_read_even_across_a_restart(database, table, cursor):
    log = Following(table.address(cursor))
    with database.transaction(f"SAVEPOINT s;\n{table.insertion()}"):
        table.add(2)
        assert sorted(log.read()) == [2, 3]
        log.restart()
        assert sorted(log.read()) == [2, 3]
    log.restart()
    assert log.read()[2:] == [1]


def test_floor_waits_for_a_transaction_that_has_not_yet_written(database, table, monkeypatch):
    monkeypatch.setattr(new_rows, "GRACE_SECONDS", 0)
    log = Following(table.address("at"))
    with database.transaction("SELECT 1") as execute:
        table.add(), table.add()
        assert log.read() == log.read() == [1, 2]
        execute(table.insertion())
    assert log.read() == log.read() == [1, 2, 3]
    assert len(position_of(log)["hashes"]) == 1


@pytest.mark.usefixtures("_any_grace")
def test_corrected_label_is_read_again(database, table):
    table.add(2)
    labels = Following(table.address("at"), is_of_labels=True)
    labels.read()
    database.execute(f"UPDATE {table.name} SET y_true = 0, at = now() WHERE id = 1")
    assert labels.read()[2:] == [1]
    assert [x for batch in labels.batches for x in batch.rows.truth.to_pylist()] == ["1", "1", "0"]


def test_changed_row_of_a_log_is_not_counted_again(database, table):
    table.add(2)
    log = Following(table.address())
    log.read()
    database.execute(f"UPDATE {table.name} SET y_true = 0")
    assert log.read() == [1, 2]


@pytest.mark.usefixtures("_small")
def test_equal_rows_with_one_cursor_are_each_read_once_whenever_it_restarts(database, name):
    database.execute(f"CREATE TABLE {name} (id int, y_true int, at timestamp)")
    insertion = f"INSERT INTO {name} SELECT n % 3, 1, now() FROM generate_series(1, {{}}) n"
    database.execute(insertion.format(3))
    log = Following(f"{database.uri()}?table={name}&cursor=at")
    log.read()
    database.execute(insertion.format(30))
    database.execute(insertion.format(3))
    for _ in range(12):
        log.source.scan()
        log.batches += [x for x in [next(filter(len_of, iter(log.source.read, None)), None)] if x]
        log.restart()
    assert sorted(log.read()) == [0] * 12 + [1] * 12 + [2] * 12


def len_of(batch):
    return len(batch.rows)


@pytest.mark.usefixtures("_small")
def test_backlog_comes_in_bounded_batches_beside_a_long_reader(database, table):
    table.add(50)
    log = Following(table.address())
    with database.transaction(f"SELECT FROM {table.name}"):
        assert log.read() == list(range(1, 51))
    assert max(map(len_of, log.batches)) <= 6
    assert len(position_of(log)["hashes"]) <= 6


@pytest.mark.usefixtures("_small")
def test_backlog_waits_for_an_open_writer_and_says_so(database, table, monkeypatch):
    monkeypatch.setattr(new_rows, "WRITER_SECONDS", 0)
    with database.transaction(table.insertion()):
        table.add(20)
        log = Following(table.address())
        assert log.read() == []
        assert "wait for a transaction" in log.status.problems[0]
    deadline = time.monotonic() + 20
    while len(log.read()) < 21 and time.monotonic() < deadline:
        time.sleep(0.02)
    assert log.read() == list(range(1, 22))


@pytest.mark.usefixtures("_any_grace")
def test_row_from_the_future_hides_no_other_and_null_cursors_are_told(database, table):
    database.execute(f"INSERT INTO {table.name} (at) VALUES ('2999-01-01'), (NULL)")
    log = Following(table.address("at"))
    log.read()
    table.add()
    assert log.read() == [1, 3]
    assert "'at' is null are not read" in log.status.notes[0]


def test_table_that_starts_again_is_a_problem(database, table, monkeypatch):
    monkeypatch.setattr(new_rows, "GRACE_SECONDS", 0)
    table.add(5)
    log = Following(table.address())
    log.read(), log.read()
    database.execute(f"TRUNCATE {table.name} RESTART IDENTITY;\n{table.insertion()}")
    log.read()
    assert "'id' has fallen under 5" in log.status.problems[0]


def test_no_transaction_stays_open_between_polls(database, table):
    table.add(3)
    log = Following(table.address())
    log.read()
    own = "FROM pg_stat_activity WHERE application_name = 'streamprc'"
    assert database.value(f"SELECT count(*) > 0 AND count(xact_start) = 0 {own}")


def test_names_are_quoted(database):
    database.execute(
        'CREATE SCHEMA "My Data";\n'
        'CREATE VIEW "My Data"."a""; b.c" AS SELECT 7 AS id, 1 AS "it\'s; true", 1 AS "Order"'
    )
    table = quote('My Data.a"; b.c')
    address = f"{database.uri()}?table={table}&cursor=Order"
    assert ids_in(whole(address, truth="it's; true")[0]) == [7]
    assert Following(address, truth="it's; true").read() == [7]


def test_types_of_the_database_give_what_a_file_would(database, name):
    database.execute(
        f"CREATE TYPE verdict AS ENUM ('ok', 'fraud');\n"
        f"CREATE TABLE {name} (id uuid, y_true verdict, p numeric(3, 2), extra jsonb, "
        "at timestamptz, unwanted point);\n"
        f"INSERT INTO {name} VALUES ('{(uuid := '0' * 8 + '-0000' * 3 + '-' + 'a' * 12)}', "
        """'fraud', 0.25, '{"app": "4.2"}', '2026-01-01 02:00+02')"""
    )
    layout = {"score": "p", "time": "at", "by": ("extra.app",), "pos_label": "fraud"}
    [batch], _ = whole(f"{database.uri()}?table={name.upper()}", **layout)
    rows = batch.rows
    texts = [column.to_pylist() for column in (rows.ids, rows.truth, rows.keys)]
    assert texts == [[uuid], ["fraud"], ["4.2"]]
    assert (rows.score[0], str(rows.time[0])) == (0.25, "2026-01-01T00:00:00.000000")


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        (PASSWORD, "hunter2", 'password authentication failed for user "reader"'),
        ("/postgres?", "/typo?", 'database "typo" does not exist'),
        ("table=", "table=typo", "there is no table or view"),
        ("table=", "tabel=", "names no table"),
        ("cursor=id", "cursor=typo", "The columns are 'id', 'y_true', 'at'"),
        ("&cursor=id", "", "watch needs a column that rises"),
        ("cursor=id", "cursor=id&colour=red", "colour"),
    ],
)
def test_wrong_address_gets_one_line(table, right, wrong, cause):
    refusal = streamprc("watch", table.address().replace(right, wrong), "--pred id").refusal
    assert cause in refusal
    assert PASSWORD not in refusal
    assert "hunter2" not in refusal


def test_missing_column_is_named_with_those_there_are(table):
    with pytest.raises(InputError, match=r"label.*y_true"):
        whole(table.address(), truth="label")


def test_lost_connection_is_told_without_our_own_sql(database):
    with (
        closing(Relay(database.port)) as relay,
        closing(Database(without_password(database.uri(port=relay.port)))) as client,
    ):
        client.connect()
        relay.cut()
        with pytest.raises(OutageError, match="/postgres: server closed the connection"):
            client.value("SELECT 1")
