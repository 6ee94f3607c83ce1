"""The `streamprc` command: arguments in, text out."""

import gc
import os
import sys
from importlib.util import find_spec

_NEEDED = ("click", "rich", "pyarrow", "msgspec", "dateutil")


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed, which would double the time to start."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The command runs without pandas.", name=name)


def main() -> None:
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        print(
            f"streamprc: The command needs {missing[0]}. Install streamprc with its 'cli' extra: "
            'in a clone, pip install ".[cli]"',
            file=sys.stderr,
        )
        sys.exit(2)
    gc.set_threshold(50_000)  # A block of a log is many young objects, and none is in a cycle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads spin, and no matrix is large.
    sys.meta_path.insert(0, _WithoutPandas())
    from streamprc._cli.app import run

    try:
        run()
    finally:
        gc.freeze()  # Python's last collections would take a tenth of a short report's time.
