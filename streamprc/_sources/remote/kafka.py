"""A Kafka topic. The position has the next offset of each partition; the broker keeps none."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamprc._errors import InputError, quote
from streamprc._extras import require_extra
from streamprc._logs.formats.messages import fields_of_messages
from streamprc._logs.rows import Origin
from streamprc._sources.addresses import Address
from streamprc._sources.remote.client import (
    TIMEOUT_SECONDS,
    Fetched,
    OutageError,
    Position,
    sentence,
)
from streamprc._sources.source import Request

_MESSAGES = 20_000  # that are consumed at once
_EXAMPLE = "kafka://host:9092/topic"
_DEFAULTS = {
    "group.id": "streamprc",  # The client needs one, though it joins no group.
    "client.id": "streamprc",
    "log_level": 0,
    "fetch.wait.max.ms": 100,  # Other requests wait behind a fetch.
    "fetch.queue.backoff.ms": 10,
}
_FIXED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "allow.auto.create.topics": False,
}
_TIMING = re.compile(r" \(after \d+ms.*")
_REFUSALS = re.compile(r"AUTHENTICATION|AUTHORIZATION|SASL|_SSL")


class Topic:
    is_missing = False
    rest_seconds = 0.5

    def __init__(self, address: Address, request: Request) -> None:
        self._address, self._request = address, request
        self._brokers, _, self._topic = address.location.rstrip("/").partition("/")
        if not (self._brokers and self._topic):
            raise InputError(f"{address} must name a broker and a topic, as {_EXAMPLE} does.")
        if address.password or "@" in self._brokers or address.options.keys() - {"config"}:
            raise InputError(
                f"{address}: put the login and other settings in a file, and add ?config=FILE."
            )
        self._kafka = require_extra("confluent_kafka", "kafka")
        self._consumer: Any = None
        self._assigned: set[int] = set()
        self._cause: Any = None  # the client's last complaint, which says more than a timeout
        self.notes: list[str] = []

    def connect(self) -> None:
        own = {"bootstrap.servers": self._brokers, "error_cb": self._remember}
        settings = _DEFAULTS | _settings_in(self._address.options.get("config")) | _FIXED | own
        try:
            self._consumer = self._kafka.Consumer(settings)
        except (self._kafka.KafkaException, TypeError, ValueError) as error:
            reason = error.args[0] if isinstance(error.args[0], str) else error.args[0].str()
            raise InputError(f"{self._address}: {sentence(reason)}") from None
        with self._translated():
            partitions = self._partitions()
        if self._request.values.layout.in_order and len(partitions) > 1:
            raise InputError(f"{self._address}: partitions have no one order. Pass --id instead.")

    def poll(self, position: Position) -> Iterator[Fetched]:
        with self._translated():
            partitions = self._partitions()
            firsts = self._offsets(partitions, self._kafka.OFFSET_BEGINNING)
            ends = self._offsets(partitions, self._kafka.OFFSET_END)
            for partition in sorted(set(partitions) - self._assigned):
                yield self._start(partition, position, firsts[partition], ends[partition])
                start = self._kafka.TopicPartition(self._topic, partition, position[str(partition)])
                self._consumer.incremental_assign([start])
                self._assigned.add(partition)
            if any(position[str(partition)] > end for partition, end in ends.items()):
                raise OutageError(f"{self._address}: the topic's offsets have gone back.")
            yield from self._consume(position, ends)

    def _start(self, partition: int, position: Position, first: int, end: int) -> Fetched:
        wanted, gap = position.get(str(partition), first), ""
        if wanted < first:
            gap = f"offsets {wanted:,} to {first - 1:,} were removed before they were read."
        elif wanted > end:
            gap = (
                f"it ends at offset {end:,}, but had been read up to {wanted:,}. "
                "It must have been made anew, and is read from its start."
            )
        changes = {str(partition): first if gap else wanted}
        return Fetched(changes=changes, gap=gap and f"{self._name(partition)}: {gap}")

    def _consume(self, position: Position, ends: dict[int, int]) -> Iterator[Fetched]:
        heard_at = time.monotonic()
        while any(position[str(partition)] < end for partition, end in ends.items()):
            if messages := self._consumer.consume(_MESSAGES, 0.02):
                yield from self._by_partition(messages, ends)
                heard_at = time.monotonic()
            elif time.monotonic() > heard_at + TIMEOUT_SECONDS:
                raise OutageError(f"{self._address}: a partition's leader does not answer.")

    def _by_partition(self, messages: list[Any], ends: dict[int, int]) -> Iterator[Fetched]:
        groups, reached = defaultdict(list), {}
        for message in messages:
            if (error := message.error()) is None:
                groups[message.partition()].append(message)
            elif error.name() == "_PARTITION_EOF":  # A transaction's marker is no message.
                reached[message.partition()] = message.offset()
            else:
                raise self._failure(error)
        for partition in sorted({*groups, *reached}):
            own, fields = groups[partition], None
            after = max(own[-1].offset() + 1 if own else 0, reached.get(partition, 0))
            if not self._request.follow and after > ends[partition]:
                own = [message for message in own if message.offset() < ends[partition]]
            if own:
                values, offsets = [x.value() for x in own], [x.offset() for x in own]
                fields = fields_of_messages(values, self._request.values.layout, offsets)
                fields = replace(fields, origin=Origin(self._name(partition), "offset"))
            yield Fetched(fields, {str(partition): after})

    def _partitions(self) -> list[int]:
        topic = self._consumer.list_topics(self._topic, TIMEOUT_SECONDS / 2).topics[self._topic]
        if topic.error and topic.error.name() in ("UNKNOWN_TOPIC_OR_PART", "TOPIC_EXCEPTION"):
            raise InputError(f"{self._address}: there is no topic {quote(self._topic)}.")
        if topic.error:
            raise self._failure(topic.error)
        return list(topic.partitions)

    def _offsets(self, partitions: list[int], which: int) -> dict[int, int]:
        """The end is where the first open transaction begins."""
        asked = [self._kafka.TopicPartition(self._topic, number, which) for number in partitions]
        found = self._consumer.offsets_for_times(asked, TIMEOUT_SECONDS / 2)
        for error in filter(None, (partition.error for partition in found)):
            raise self._failure(error)
        return {partition.partition: partition.offset for partition in found}

    def _name(self, partition: int) -> str:
        return f"kafka://{self._address.location}, partition {partition}"

    def _remember(self, error: Any) -> None:
        if error.name() != "_ALL_BROKERS_DOWN":
            self._cause = error

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self._kafka.KafkaException as error:
            raise self._failure(error.args[0]) from None

    def _failure(self, error: Any) -> InputError:
        if error.name() in ("_TRANSPORT", "_TIMED_OUT", "_ALL_BROKERS_DOWN"):
            self._consumer.poll(0)  # It calls `_remember`.
            error = self._cause or error
        kind = InputError if _REFUSALS.search(error.name()) else OutageError
        return kind(f"{self._address}: {sentence(_TIMING.sub('', error.str()))}")

    def close(self) -> None:
        consumer, self._consumer, self._cause = self._consumer, None, None
        self._assigned.clear()
        if consumer is not None:
            consumer.close()


def _settings_in(path: str | None) -> dict[str, str]:
    """No message shows a line of the file, since it may hold a password."""
    try:
        text = Path(path).expanduser().read_text("utf-8-sig", "replace") if path else ""
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    settings = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if setting := re.fullmatch(r"([a-z0-9._]+)\s*=\s*(.*)", line):
            settings[setting[1]] = setting[2]
        elif line and not line.startswith(("#", "!")):
            raise InputError(f"{path}, line {number}: write a setting as name=value.")
    return settings
