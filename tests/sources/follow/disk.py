"""A service and its log rotation, on a clock of their own, and a reader of what they write."""

import gzip
import json
import os
import shutil

from streamprc._sources.follow.follower import FileFollower

LONGEST, BLOCK = 64, 24


class Service:
    def __init__(self, folder, header=b""):
        self.path, self.header = folder / "app.log", header
        self.written, self._now, self._rest = [], 10**9, b""
        self.append(b"")

    def stamp(self, path):
        self._now += 1
        os.utime(path, (self._now, self._now))

    def append(self, data, path=None):
        with open(path or self.path, "ab") as file:
            file.write(data if file.tell() else self.header + data)
        self.stamp(path or self.path)

    def write(self, count=1, path=None):
        lines = [b"row %d" % (len(self.written) + i) for i in range(count)]
        self.written += lines
        self.append(self._rest + b"".join(line + b"\n" for line in lines), path)
        self._rest = b""

    def write_half(self):
        self.write(0)
        self.written.append(b"row %d" % len(self.written))
        self.append(self.written[-1][:3])
        self._rest = self.written[-1][3:] + b"\n"

    def numbered(self, number, suffix=""):
        return self.path.with_name(f"app.log.{number}{suffix}")

    def _make_room(self):
        if self._rest:
            self.write(0)
        for number in range(len(list(self.path.parent.glob("app.log.*"))), 0, -1):
            for suffix in "", ".gz":
                if self.numbered(number, suffix).exists():
                    self.numbered(number, suffix).rename(self.numbered(number + 1, suffix))

    def rename(self):
        self._make_room()
        self.path.rename(self.numbered(1))
        self.append(b"")

    def replace(self, backup=None):
        """With a new file that holds the same."""
        new = shutil.copyfile(self.path, self.path.with_name(".new"))
        self.stamp(new)
        if backup:
            self.path.replace(self.path.with_name(backup))
        new.replace(self.path)

    def copy_and_truncate(self):
        self._make_room()
        shutil.copyfile(self.path, self.numbered(1))
        self.stamp(self.numbered(1))
        os.truncate(self.path, 0)
        self.append(b"")

    def compress(self, path=None, keep_age=True):
        path = path or self.numbered(1)
        if path.exists():
            packed = path.with_name(path.name + ".gz")
            packed.write_bytes(gzip.compress(path.read_bytes()))
            shutil.copystat(path, packed) if keep_age else self.stamp(packed)
            path.unlink()


class Reader:
    def __init__(self, path):
        self.path, self.lines, self.lost = str(path), [], []
        self.follower = FileFollower([self.path], LONGEST, None, self.lost.append)
        self.follower.scan()
        self.save()

    def __del__(self):
        self.follower.close()

    def take_block(self):
        """Of what the last scan saw."""
        while ready := self.follower.ready():
            block = self.follower.peek(log := min(ready), BLOCK)
            if block and block.unended:  # It stands for a line that is no whole row.
                self.follower.pass_over(log, until_changed=True)
            elif block:
                self.lines += block.data.splitlines()
                self.follower.take(log, block.data, None)
                return block
        return None

    def step(self):
        if block := self.take_block():
            return block
        self.follower.scan()
        return self.take_block()

    def read(self):
        while self.step():
            pass
        return self.lines

    def save(self):
        self._saved = json.dumps(self.follower.position()), len(self.lines)

    def crash(self):
        """Go back to what was saved."""
        self.follower.close()
        position, count = self._saved
        del self.lines[count:]
        self.follower = FileFollower([self.path], LONGEST, json.loads(position), self.lost.append)

    def stop(self):
        self.read()
        self.save()
        self.crash()
