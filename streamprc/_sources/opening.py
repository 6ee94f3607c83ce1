"""Addresses as a source. A new kind of source is one entry in `_KINDS`."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, NamedTuple

from streamprc._errors import InputError
from streamprc._logs.rows import Fields
from streamprc._logs.values.columns import Values
from streamprc._sources.addresses import STORES, Address, without_password
from streamprc._sources.combined import Combined
from streamprc._sources.files import Files
from streamprc._sources.folders import STDIN, logs_at, shown
from streamprc._sources.follow.source import FollowedFiles
from streamprc._sources.positions import FILES, upgraded
from streamprc._sources.remote import clients
from streamprc._sources.remote.source import NewClient, Remote, survey_remote
from streamprc._sources.source import Request, Source

__all__ = ["STDIN", "local_files", "open_source", "survey", "title"]

BLOCK_BYTES = 1 << 20
_MOST_NAMED = 3


class _Kind(NamedTuple):
    open: Callable[[Request], Source]
    survey: Callable[[Request], Iterable[Fields]]  # all the fields, unchecked
    name: Callable[[str], str]  # an address as a title shows it


def _remote(new_client: NewClient, name: Callable[[str], str]) -> _Kind:
    return _Kind(partial(Remote, new_client), partial(survey_remote, new_client), name)


# By the scheme of an address. One that has none is a path.
_KINDS = {
    FILES: _Kind(
        open=lambda request: FollowedFiles(request) if request.follow else Files(request),
        survey=lambda request: Files(request).survey(),
        name=lambda path: os.path.basename(
            shown(path) if path == STDIN else os.path.normpath(path)
        ),
    ),
    **dict.fromkeys(STORES, _remote(clients.objects, clients.last_name)),
    **dict.fromkeys(["postgresql", "postgres"], _remote(clients.table, clients.table_name)),
    "kafka": _remote(clients.topic, clients.last_name),
}


def _spare_none(path: str) -> bool:
    return False


def open_source(
    addresses: Sequence[str],
    values: Values,
    *,
    follow: bool,
    position: Any = None,
    spared: Callable[[str], bool] = _spare_none,
    block_bytes: int = BLOCK_BYTES,
    lead: int = 0,
) -> Source:
    """`addresses` are all the logs, or all the --labels. `Request` explains the rest."""
    if addresses.count(STDIN) > 1:
        raise InputError("Standard input can be read only once. Pass - for one file at most.")
    position, sources = upgraded(position), {}
    with ExitStack() as opened:
        for kind, own in _by_kind(addresses).items():
            start = position["sources"].get(kind)
            request = Request(own, values, spared, follow, start, block_bytes, lead)
            sources[kind] = _KINDS[kind].open(request)
            opened.callback(sources[kind].close)
        opened.pop_all()
    return Combined(sources, values, title(addresses), follow=follow, numbered=position["numbered"])


def survey(
    addresses: Sequence[str], values: Values, spared: Callable[[str], bool] = _spare_none
) -> bool:
    """Whether a later row explains one that was refused. If so, the memory has been revised."""
    for kind, own in _by_kind(addresses).items():
        for fields in _KINDS[kind].survey(Request(own, values, spared)):
            with suppress(InputError):
                values.survey(fields)
            if values.memory.revised:
                return True
    return False


def title(addresses: Sequence[str]) -> str:
    names = [_KINDS[_kind(address)].name(address) for address in addresses]
    if len(names) > _MOST_NAMED:
        return f"{names[0]} and {len(names) - 1:,} more"
    return ", ".join(names)


def local_files(addresses: Sequence[str]) -> list[str]:
    """The files that would be read. An address that names none is refused when it is opened."""
    found: list[str] = []
    for address in _by_kind(addresses).get(FILES, ()):
        with suppress(InputError):
            found += logs_at(address).files.values() if address != STDIN else []
    return found


def _kind(address: str) -> str:
    if not isinstance(remote := without_password(address), Address):
        return FILES
    if remote.scheme == FILES or remote.scheme not in _KINDS:
        raise InputError(
            f"{remote} cannot be read. Pass a path, or an address that starts with s3://, gs://, "
            "abfs://, hdfs://, postgresql:// or kafka://."
        )
    return remote.scheme


def _by_kind(addresses: Sequence[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for address in addresses:
        groups[_kind(address)].append(address)
    return groups
