from contextlib import closing
from importlib.util import find_spec
from itertools import count

import pytest

from streamprc._sources.remote import kafka, objects, poller, postgres
from tests.sources.remote import servers
from tests.support import require

_NUMBERS = count()


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    monkeypatch.setattr(poller, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(objects, "POLL_SECONDS", 0)
    monkeypatch.setattr(objects, "TICK_SECONDS", 0)
    monkeypatch.setattr(objects, "ENTRIES_A_SECOND", float("inf"))
    monkeypatch.setattr(kafka.Topic, "rest_seconds", 0)
    monkeypatch.setattr(postgres, "LONGEST_REST", 0)


@pytest.fixture
def name():
    """Of a bucket, a table or a topic that no other test has."""
    return f"rows{next(_NUMBERS)}"


@pytest.fixture(scope="package")
def s3_server():
    require(find_spec("moto"), "moto")
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in servers.AWS.items():
            patch.setenv(variable, value)
        with closing(servers.S3()) as server:
            patch.setenv("AWS_ENDPOINT_URL", server.endpoint)
            patch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
            yield server


@pytest.fixture(scope="package")
def database():
    require(find_spec("adbc_driver_postgresql"), "the extra postgres")
    require(servers.postgres_programs(), "PostgreSQL")
    with closing(servers.Postgres()) as server:
        yield server


@pytest.fixture(scope="package")
def cluster():
    require(find_spec("confluent_kafka"), "the extra kafka")
    with closing(servers.Kafka()) as server:
        yield server


class Bucket:
    def __init__(self, server, name):
        self.server, self.name = server, name
        server.client.create_bucket(Bucket=name)

    def address(self, path="", port=None):
        endpoint = f"http://{servers.HOST}:{port or self.server.port}"
        return f"s3://{self.name}/{path}?endpoint_override={endpoint}"

    def put(self, key, data):
        self.server.client.put_object(Bucket=self.name, Key=key, Body=data)


@pytest.fixture
def bucket(s3_server, name):
    return Bucket(s3_server, name)
