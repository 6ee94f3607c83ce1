"""Which objects are logs, by the rules that hold for a directory or a pattern of files."""

from collections.abc import Iterable

from pyarrow.fs import FileInfo

from streamprc._errors import InputError
from streamprc._sources.addresses import Address, without_password
from streamprc._sources.folders import TABLES, Found, is_scratch, is_work_folder
from streamprc._sources.remote.stores import split_pattern, unmatched
from streamprc._sources.source import Request


class Selection:
    """`path` is the address as the store knows it."""

    def __init__(self, address: Address, path: str, request: Request) -> None:
        self._address, self._spared = address, request.spared
        self.root, self._own = split_pattern(path)[0], split_pattern(address.url)
        # Of two addresses that name one object, the one that sorts first reads it.
        self._earlier = [
            split_pattern(other.url)
            for other in map(without_password, request.addresses)
            if isinstance(other, Address) and other < address and other.options == address.options
        ]
        self.set_aside: set[str] = set()

    def url(self, path: str) -> str:
        return self._own[0] + path.removeprefix(self.root)

    def logs_among(self, objects: Iterable[FileInfo]) -> list[FileInfo]:
        return [info for info in objects if info.size and self._is_own(self.url(info.path))]

    def has_log_among(self, objects: Iterable[FileInfo]) -> bool:
        """Even if another address reads it."""
        return any(self._is_log(self.url(info.path), *self._own) for info in objects)

    def _is_own(self, url: str) -> bool:
        is_taken = any(self._is_log(url, *other) for other in self._earlier)
        return not is_taken and self._is_log(url, *self._own)

    def _is_log(self, url: str, root: str, pattern: list[str]) -> bool:
        if not url.startswith(f"{root}/"):
            return url == root and not pattern
        names = url.removeprefix(f"{root}/").split("/")
        self._refuse_table(names)
        if (rest := unmatched(pattern, names)) is None or self._spared(url):
            return False
        if any(is_work_folder(name) for name in names[:-1] if name not in pattern):
            return False
        if not rest and pattern[-1].strip("*"):
            return not is_scratch(url) or is_scratch(pattern[-1])
        found = Found()
        found.consider(url, url)
        self.set_aside.update(found.set_aside)
        return bool(found.files) and not url.endswith("_$folder$")  # Hadoop's mark of a folder

    def _refuse_table(self, names: list[str]) -> None:
        kinds = [TABLES[name] for name in names if name in TABLES]
        if names[-2:-1] == ["metadata"] and names[-1].endswith(".metadata.json"):
            kinds.append("an Iceberg table")
        if kinds:
            raise InputError(
                f"{self._address} holds {kinds[0]}, whose files may hold deleted rows. "
                "Export it as plain Parquet."
            )
