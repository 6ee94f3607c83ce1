"""The client for each kind of address. It is imported only if such an address is given."""

from streamprc._sources.addresses import Address, without_password
from streamprc._sources.remote.client import Client
from streamprc._sources.source import Request


def objects(address: Address, request: Request) -> Client:
    from streamprc._sources.remote.objects import Objects

    return Objects(address, request)


def table(address: Address, request: Request) -> Client:
    from streamprc._sources.remote.postgres import DatabaseTable

    return DatabaseTable(address, request)


def topic(address: Address, request: Request) -> Client:
    from streamprc._sources.remote.kafka import Topic

    return Topic(address, request)


def last_name(text: str) -> str:
    return _parsed(text).url.rpartition("/")[2]


def table_name(text: str) -> str:
    return _parsed(text).options.get("table") or last_name(text)


def _parsed(text: str) -> Address:
    address = without_password(text)
    assert isinstance(address, Address)
    return address
