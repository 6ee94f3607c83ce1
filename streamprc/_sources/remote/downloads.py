"""One object of a store as a local file, for what is not read as a log."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from streamprc._sources.addresses import STORES, Address


@contextmanager
def local_copy(address: Address, most_bytes: int | None = None) -> Iterator[str | None]:
    """A path, or None if the address is not that of one object."""
    if address.scheme not in STORES:
        yield None
        return
    from streamprc._sources.remote.stores import open_store, translated  # slow to import

    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "copy")
        with translated(address):
            store, path = open_store(address)
            if is_object := store.get_file_info(path).is_file:
                with store.open_input_file(path) as remote, open(copy, "wb") as file:
                    file.write(remote.read(most_bytes))
        yield copy if is_object else None
