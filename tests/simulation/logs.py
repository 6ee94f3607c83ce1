"""A service's log, rotated as real tools rotate it.

A rotation is a generator that pauses between system calls, where the monitor may get a turn.
"""

import gzip
import json
import os
from datetime import UTC, datetime
from itertools import count


class Log:
    """It keeps `keep` rotated files. `removed` is told when each removed file was last live."""

    def __init__(self, path, machine, scheme, keep, as_csv, removed):
        self.path, self._machine, self._keep, self._removed = path, machine, keep, removed
        self._scheme, self._as_csv = getattr(self, f"_{scheme}"), as_csv
        self._old = []  # [path, when it was rotated], oldest first
        self._serial, self._names, self._rest = count(), None, b""
        self._append(b"")

    def write(self, rows, *, torn=False):
        """If `torn`, the end of the last line waits for the next write."""
        data = self._rest + self._text(rows)
        cut = data.rindex(b",") if torn and rows else len(data)
        self._append(data[:cut])
        self._rest = data[cut:]

    def _text(self, rows):
        text = ""
        for row in rows:
            if self._as_csv and self._names is None:
                self._names = list(row)
                text += ",".join(row) + "\n"
            text += (",".join(map(str, row.values())) if self._as_csv else json.dumps(row)) + "\n"
        return text.encode()

    def as_file(self, rows):
        """The bytes of a new file that holds these rows, for `replace`."""
        self._names, self._rest = None, b""
        return self._text(rows)

    def replace(self, data, *, in_place):
        new = self.path if in_place else self._named(".tmp")
        for size in 0, max(len(data) // 2, 700), len(data):
            new.write_bytes(data[:size])
            self._machine.touch(new)
            yield
        new.replace(self.path)

    def retire(self, path):
        """The file is moved elsewhere, and the service starts a new one."""
        self.write([])
        self.path.rename(path)
        self._names = None
        self._append(b"")

    def _append(self, data, path=None):
        if data or not (path or self.path).exists():
            with open(path or self.path, "ab") as file:
                file.write(data)
            self._machine.touch(path or self.path)

    def rotate(self):
        self.write([])
        self._names = None
        yield from self._scheme()
        while len(self._old) > self._keep:
            path, rotated = self._old.pop(0)
            path.unlink()
            self._removed(rotated)
            yield

    def _named(self, suffix):
        return self.path.with_name(self.path.name + suffix)

    def _dated(self, spelling):
        date = datetime.fromtimestamp(self._machine.time(), UTC)
        return self._named(f"{date:{spelling}}{next(self._serial):03}")

    def _shift(self):
        for age, old in zip(range(len(self._old) + 1, 1, -1), self._old, strict=True):
            old[0] = old[0].rename(self._named(f".{age}" + ".gz" * (old[0].suffix == ".gz")))
            yield

    def _rename(self, new):
        self._old.append([self.path.rename(new), self._machine.uptime])
        yield
        self._append(b"")
        yield

    def _compress(self, old, *, keeps_time, unfinished=".gz"):
        plain = old[0]
        packed, data = plain.with_name(plain.name + unfinished), gzip.compress(plain.read_bytes())
        for part in data[:12], data[12:]:
            self._append(part, packed)
            yield
        if keeps_time:
            os.utime(packed, ns=(plain.stat().st_mtime_ns,) * 2)
        old[0] = packed.rename(plain.with_name(plain.name + ".gz"))
        yield
        plain.unlink()
        yield

    def _logrotate(self):
        yield from self._shift()
        yield from self._rename(self._named(".1"))
        yield from self._compress(self._old[-1], keeps_time=True)

    def _copytruncate(self):
        yield from self._shift()
        data, copy = self.path.read_bytes(), self._named(".1")
        for part in data[: len(data) // 2], data[len(data) // 2 :]:
            self._append(part, copy)
            yield
        self._old.append([copy, self._machine.uptime])
        os.truncate(self.path, 0)
        self._machine.touch(self.path)
        yield

    def _rotating_handler(self):
        yield from self._shift()
        yield from self._rename(self._named(".1"))

    def _timed_handler(self):
        yield from self._rename(self._dated(".%Y-%m-%d_%H-%M-%S_"))

    def _kubelet(self):
        if self._old:
            yield from self._compress(self._old[-1], keeps_time=False, unfinished=".tmp")
        yield from self._rename(self._dated(".%Y%m%d-%H%M%S"))


SCHEMES = ["logrotate", "copytruncate", "rotating_handler", "timed_handler", "kubelet"]
