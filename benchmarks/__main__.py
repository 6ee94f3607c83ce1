"""Runs each `bench_*` module's `figures()` in a process of its own, and prints Markdown."""

import argparse
import compileall
import importlib
import pkgutil
import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import streamprc
from benchmarks.harness import HEADER

DOC = Path(__file__).parents[1] / "docs" / "benchmarks.md"
ON_REQUEST = {"clusters", "readers", "soak"}  # They take long, or need Java.
SIMULATIONS = {"bursts", "comparison", "estimates", "incidents"}  # They can share the machine.


def print_table(name: str) -> None:
    print(HEADER, flush=True)
    for figure in importlib.import_module(f"benchmarks.bench_{name}").figures():
        print(figure.row(), flush=True)


def table(name: str) -> tuple[str, str | None]:
    """With None if the benchmark failed."""
    start, command = time.monotonic(), [sys.executable, "-m", "benchmarks", name]
    run = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    print(f"{name} took {time.monotonic() - start:.0f} s.", file=sys.stderr)
    return name, None if run.returncode else run.stdout


def tables(names: list[str]) -> Iterator[tuple[str, str | None]]:
    yield from map(table, (name for name in names if name not in SIMULATIONS))
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(table, (name for name in names if name in SIMULATIONS))


def write(name: str, rows: str) -> None:
    """In place of the first table under the heading that names the benchmark."""
    section = rf"(?m)(^## .*\(`{name}`\)\n(?:(?!\||## ).*\n)*)(?:\|.*\n)+"
    text, found = re.subn(section, lambda match: match[1] + rows, DOC.read_text("utf-8"))
    if not found:
        print(f"{DOC.name} has no table for {name}.", file=sys.stderr)
    DOC.write_text(text, "utf-8")


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [m.name.removeprefix("bench_") for m in modules if m.name.startswith("bench_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    usual = f"by default all but {', '.join(sorted(ON_REQUEST))}"
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; {usual}")
    parser.add_argument("--write", action="store_true", help="put the tables in docs/benchmarks.md")
    arguments = parser.parse_args()
    chosen = arguments.names or [name for name in names if name not in ON_REQUEST]
    if unknown := set(chosen) - set(names):
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    compileall.compile_dir(Path(streamprc.__file__).parent, quiet=1)  # as installing it would
    if len(chosen) == 1 and not arguments.write:
        print_table(chosen[0])
        return
    print(f"Python {platform.python_version()}, {streamprc.BACKEND} kernel", flush=True)
    failed = []
    for name, rows in tables(chosen):
        print(f"\n## {name}\n\n{rows or 'It failed.'}".rstrip(), flush=True)
        if rows is None:
            failed.append(name)
        elif arguments.write:
            write(name, rows)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
