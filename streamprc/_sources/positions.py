"""Stored positions, of every version. docs/format.md has the format."""

from collections.abc import Callable
from typing import Any

Position = dict[str, Any]
FILES = "files"  # the kind of source that reads local files and pipes


def position_in(note: dict[str, Any], name: str) -> Position:
    """That of the feed `name` in a note of `watch`, of any version."""
    feed = note["feeds"][name]
    old = (
        _from_version_1(note["files"][name][0], feed) if note["version"] == 1 else feed["position"]
    )
    return upgraded(old, feed["progress"].get("position", 0))


def upgraded(position: Position | None, numbered: int = 0) -> Position:
    """Version 2 knew only of files, and kept the count for --in-order apart."""
    if position and "sources" in position:
        return position
    return {"sources": {FILES: position}, "numbered": numbered}


def moved(position: Position | None, carry: Callable[[str], str]) -> Position:
    """For logs that have moved together with the state. `carry` gives each path's new one."""
    position = upgraded(position)
    if not (old := position["sources"].get(FILES)):
        return position
    logs = {carry(log): facts for log, facts in old["logs"].items()}
    new = old | {"logs": logs, "had_files": list(map(carry, old.get("had_files", ())))}
    for name in "files", "gone":
        new[name] = [
            file | {key: carry(file[key]) for key in ("log", "path") if file.get(key)}
            for file in old.get(name, ())
        ]
    return position | {"sources": position["sources"] | {FILES: new}}


def _from_version_1(log: str, feed: dict[str, Any]) -> Position | None:
    """Rotated files were done with by their age, and only the last few were known by content."""
    if (old := feed["position"]) is None:
        return None
    rotation, shared = old["rotation"], {"log": log, "header": feed["header"]}
    files = [
        shared | {"inode": inode, "offset": size, "digest": digest, "finished": True}
        for _, inode, size, digest in rotation["recent"]
    ]
    if old["inode"]:
        kept = "inode", "offset", "digest", "lines", "skipping"
        files.append(shared | {name: old[name] for name in kept})
    facts = {"seen_as": rotation["seen_as"], "header": feed["header"], "had_rows": False}
    older = {"age": rotation["age"], "inodes": rotation["inodes"]}
    return {"older": older, "logs": {log: facts}, "files": files}
