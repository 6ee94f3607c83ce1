"""The `streamprc` command: arguments in, text out."""

import sys
from importlib.util import find_spec

_NEEDED = ("typer", "rich", "pyarrow", "msgspec", "dateutil")


def main() -> None:
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        print(
            f"streamprc: The command needs {missing[0]}. Install streamprc with its 'cli' extra: "
            'in a clone, pip install ".[cli]"',
            file=sys.stderr,
        )
        sys.exit(2)
    # Arrow imports pandas wherever it is installed, which would double the time to start.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    from streamprc._cli.app import run

    run()
