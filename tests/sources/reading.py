"""Sources over files of rows that are told apart by their ids."""

import json
import os
import time

from streamprc._logs.layout import Layout
from streamprc._logs.values.columns import Values
from streamprc._logs.values.memory import Memory
from streamprc._sources.opening import open_source


def values(**layout):
    return Values(Layout(**{"truth": "y_true", "id": ("id",)} | layout), Memory())


def rows(first, count):
    return "".join(f'{{"id": {i}, "y_true": {i % 2}}}\n' for i in range(first, first + count))


def write(path, data, age=0, mode="wb"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, mode) as file:
        file.write(data if isinstance(data, bytes) else data.encode())
    if age:
        os.utime(path, (time.time() - age,) * 2)
    return path


def ids_in(batches):
    return [int(x) for batch in batches for x in batch.rows.ids.to_pylist()]


def whole(*addresses, **layout):
    """The batches of a source that ends, and its status."""
    source = open_source(list(map(str, addresses)), values(**layout), follow=False)
    return list(iter(source.read, None)), source.status()


class Following:
    def __init__(self, *addresses, **layout):
        self._addresses, self._layout = list(map(str, addresses)), layout
        self.batches, self.gaps = [], []
        self._open(None)

    def _open(self, position):
        self.source = open_source(
            self._addresses, values(**self._layout), follow=True, position=position
        )

    def __del__(self):
        if hasattr(self, "source"):
            self.source.close()

    def read(self):
        """The ids of all the rows so far."""
        for _ in range(2):
            self.source.scan()
            self.batches += iter(self.source.read, None)
        self.status = self.source.status()
        self.gaps += self.status.gaps
        return ids_in(self.batches)

    def restart(self):
        position = json.dumps(self.source.position())
        self.source.close()
        self._open(json.loads(position))
