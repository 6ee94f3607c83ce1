"""The objects under a prefix, kept up to date without listing all its history each time."""

import heapq
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from posixpath import dirname

from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType

NEWEST_FOLDERS = 4  # are listed at each poll, however long ago they changed
QUIET_FOLDERS = 4  # are listed at each poll, in turn
BUSY_SECONDS = 600  # A folder is listed at each poll for so long after it was seen to change.


@dataclass
class _Folder:
    objects: dict[str, tuple[int, int]] = field(default_factory=dict)  # the time and size of each
    newest: int = 0
    listed_at: float = field(default_factory=time.monotonic)
    changed_at: float = -float("inf")


class Listing:
    """`root` is a folder or one object."""

    def __init__(self, store: FileSystem, root: str) -> None:
        self._store, self._root = store, root
        self._folders: dict[str, _Folder] = {}
        self.entries = 0  # how many the last refresh was sent, if it was not the first

    def refresh(self) -> list[FileInfo]:
        """The objects in the folders whose turn it is. At first, that is all of them."""
        self.entries = 0
        if self._folders:
            return [info for path in self._due() for info in self._list_again(path)]
        if (info := self._store.get_file_info(self._root)).type == FileType.File:
            return [info]
        return self._list_tree(self._root) if info.type == FileType.Directory else []

    def has(self, path: str) -> bool:
        folder = self._folders.get(dirname(path))
        return path == self._root or (folder is not None and path in folder.objects)

    def _due(self) -> list[str]:
        folders, recently = self._folders, time.monotonic() - BUSY_SECONDS
        busy = heapq.nlargest(NEWEST_FOLDERS, folders, lambda path: (folders[path].newest, path))
        busy += [path for path, folder in folders.items() if folder.changed_at > recently]
        due = {above for path in busy for above in self._upwards(path)}
        quiet = (path for path in folders if path not in due)
        return [*due, *heapq.nsmallest(QUIET_FOLDERS, quiet, lambda path: folders[path].listed_at)]

    def _upwards(self, path: str) -> Iterator[str]:
        """A new folder shows in the listing of the one above it."""
        while len(path) > len(self._root):
            yield path
            path = dirname(path)
        yield self._root

    def _list_again(self, path: str) -> list[FileInfo]:
        infos = self._store.get_file_info(FileSelector(path, allow_not_found=True))
        self.entries += len(infos)
        files = [info for info in infos if info.type == FileType.File]
        before, folder = self._folders.get(path, _Folder()), _Folder()
        _fill(folder, files)
        has_news = not folder.objects.items() <= before.objects.items()
        folder.changed_at = time.monotonic() if has_news else before.changed_at
        self._folders[path] = folder
        for info in infos:
            if info.type == FileType.Directory and info.path not in self._folders:
                files += self._list_tree(info.path, is_new=True)
        if not infos and path != self._root:
            del self._folders[path]
        return files

    def _list_tree(self, top: str, *, is_new: bool = False) -> list[FileInfo]:
        infos = self._store.get_file_info(FileSelector(top, recursive=True, allow_not_found=True))
        files = [info for info in infos if info.type == FileType.File]
        self._folders.setdefault(top, _Folder())
        for info in files:
            if (path := dirname(info.path)) not in self._folders:
                self._folders |= {
                    x: _Folder() for x in self._upwards(path) if x not in self._folders
                }
            _fill(self._folders[path], [info])
            if is_new:
                self._folders[path].changed_at = time.monotonic()
        return files


def version(info: FileInfo) -> list[int]:
    """A listing tells no more than this of whether an object has been overwritten."""
    return [info.mtime_ns or 0, info.size]


def _fill(folder: _Folder, files: list[FileInfo]) -> None:
    for info in files:
        modified, size = version(info)
        folder.objects[info.path] = modified, size
        folder.newest = max(folder.newest, modified)
