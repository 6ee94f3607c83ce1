"""Which objects are logs, by the rules that hold for a directory or a pattern of files."""

from collections.abc import Iterable
from itertools import takewhile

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
        self.root, self._pattern = split_pattern(path)
        self._root_url = split_pattern(address.url)[0]
        # Of two addresses that name one object, the first reads it.
        earlier = takewhile(address.__ne__, map(without_password, request.addresses))
        self._earlier = [x.url.split("/") for x in earlier if isinstance(x, Address)]
        self.set_aside: set[str] = set()

    def url(self, path: str) -> str:
        return self._root_url + path.removeprefix(self.root)

    def logs_among(self, objects: Iterable[FileInfo]) -> list[FileInfo]:
        return [info for info in objects if info.size and self._is_log(info.path)]

    def _is_log(self, path: str) -> bool:
        url, names = self.url(path), path.removeprefix(self.root).split("/")[1:]
        self._refuse_table(names)
        if (rest := unmatched(self._pattern, names)) is None:
            return False
        if any(unmatched(other, url.split("/")) is not None for other in self._earlier):
            return False
        if not names:
            return True
        if self._spared(url) or any(
            is_work_folder(x) for x in names[:-1] if x not in self._pattern
        ):
            return False
        if not rest and self._pattern[-1].strip("*"):
            return not is_scratch(path) or is_scratch(self._pattern[-1])
        found = Found()
        found.consider(url, url)
        self.set_aside.update(found.set_aside)
        return bool(found.files) and not path.endswith("_$folder$")  # Hadoop's mark of a folder

    def _refuse_table(self, names: list[str]) -> None:
        kinds = [TABLES[name] for name in names if name in TABLES]
        if names[-2:-1] == ["metadata"] and names[-1].endswith(".metadata.json"):
            kinds.append("an Iceberg table")
        if kinds:
            raise InputError(
                f"{self._address} holds {kinds[0]}, whose files may hold deleted rows. "
                "Export it as plain Parquet."
            )
