import pytest

from streamprc._errors import InputError
from streamprc._sources.opening import open_source
from streamprc._sources.remote import kafka
from tests.cli.running import streamprc
from tests.sources.reading import Following, ids_in, rows, values, whole


def messages(first, count):
    return rows(first, count).splitlines()


@pytest.fixture
def address(cluster, name):
    return f"kafka://{cluster.broker}/{name}"


def test_report_reads_all_partitions_to_the_present_end(cluster, name, address):
    cluster.send(name, messages(0, 10))
    source = open_source([address], values(), follow=False)
    first = source.read()
    cluster.send(name, messages(10, 10))
    assert sorted(ids_in([first, *iter(source.read, None)])) == list(range(10))
    source.close()


def test_tombstones_are_passed_over_and_bad_messages_named(cluster, name, address):
    good = '{\n  "id": 1,\n  "y_true": 0\n}'
    cluster.send(name, [None, b"\x00\xff avro", good, "[1]", None], partition=2)
    log = Following(address)
    assert log.read() == [1]
    named = [batch.rows.origin.at(bad.line) for batch in log.batches for bad in batch.bad]
    assert named == [f"{address}, partition 2, offset {offset}" for offset in (1, 3)]
    log.restart()
    assert log.read() == [1]
    assert sum(batch.other_lines for batch in log.batches) == 2


def test_new_partition_is_read_from_its_start(cluster, name, address, monkeypatch):
    """The mock cannot add one, so two are hidden at first."""
    cluster.send(name, messages(0, 8))
    with monkeypatch.context() as patch:
        patch.setattr(kafka.Topic, "_partitions", lambda self: [0, 1])
        log = Following(address)
        assert sorted(log.read()) == [0, 1, 4, 5]
    assert sorted(log.read()) == list(range(8))


def test_offsets_that_retention_removed_are_a_gap(cluster, name, address):
    cluster.send(name, messages(0, 1), partition=0)
    log = Following(address)
    log.read()
    log.restart()
    for n in range(1, 10):
        cluster.send(name, [f'{{"id": {n}, "y_true": 1, "pad": "{"x" * 900_000}"}}'], partition=0)
    _, first, *rest = log.read()
    assert 1 < first < 9
    assert rest == list(range(first + 1, 10))
    assert log.gaps == [
        f"{address}, partition 0: offsets 1 to {first - 1} were removed before they were read."
    ]


def test_topic_made_anew_is_a_gap_and_is_read_from_its_start(cluster, name, address):
    cluster.send(name, messages(0, 2), partition=0)
    log = Following(address)
    log.source.close()
    log._open({"sources": {"kafka": {address: {"0": 50}}}, "numbered": 0})
    assert log.read() == [0, 1]
    assert "made anew" in log.gaps[0]


def test_settings_cannot_make_it_read_open_transactions_or_commit(
    cluster, name, address, tmp_path, monkeypatch
):
    """The mock hides no transaction from any reader, so this looks at what the client is told."""
    import confluent_kafka

    consumer, told = confluent_kafka.Consumer, []
    monkeypatch.setattr(confluent_kafka, "Consumer", lambda x: told.append(x) or consumer(x))
    config = tmp_path / "client.properties"
    config.write_text(
        "# ours\nclient.id = mine\nisolation.level=read_uncommitted\nenable.auto.commit=true\n"
    )
    cluster.send(name, messages(0, 1))
    assert ids_in(whole(f"{address}?config={config}")[0]) == [0]
    settings = [told[0][x] for x in ("client.id", "isolation.level", "enable.auto.commit")]
    assert settings == ["mine", "read_committed", False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sasl.password hunter2", "line 1: write a setting as name=value"),
        ("sasl.pasword=hunter2", "sasl.pasword"),
        ('sasl.jaas.config=Login required password="hunter2";', "JAAS"),
    ],
)
def test_wrong_setting_is_named_without_its_value(address, tmp_path, text, cause):
    (config := tmp_path / "client.properties").write_text(text)
    refusal = streamprc("report", f"{address}?config={config}").refusal
    assert cause in refusal
    assert "hunter2" not in refusal


def test_address_needs_a_topic(cluster):
    with pytest.raises(InputError, match="must name a broker and a topic"):
        whole(f"kafka://{cluster.broker}")
