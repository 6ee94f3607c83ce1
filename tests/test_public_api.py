"""What is public is for ever. A line may be added to public_api.txt, but none may leave it.

`python -m tests.test_public_api` prints the file as it would be now.
"""

import dataclasses
import inspect
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from streamprc._cli.app import app
from tests.optional import lacks
from tests.support import ROOT

PINNED = Path(__file__).with_name("public_api.txt")
INTEGRATIONS = "dask", "prometheus", "river", "spark"
MODULES = ["streamprc", "streamprc.plot", *(f"streamprc.integrations.{x}" for x in INTEGRATIONS)]
RETURNED = "Estimate", "Explanation", "Incident", "JoinStats", "Report", "Series", "Slice"
OPERATORS = {
    *("__add__", "__iadd__", "__radd__", "__call__", "__enter__", "__exit__"),
    *("__getitem__", "__iter__", "__len__", "_repr_html_"),
}


def parameters(function):
    def plain(parameter):
        default = parameter.default
        if inspect.isroutine(default):
            default = type("Named", (), {"__repr__": lambda _: parameter.default.__name__})()
        return parameter.replace(annotation=parameter.empty, default=default)

    listed = inspect.signature(function).parameters.values()
    return str(inspect.Signature([plain(p) for p in listed if p.name != "self"]))


def members(path, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("streamprc")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    for name in sorted(name for name in names if name in OPERATORS or name[0] != "_"):
        member = getattr(cls, name, None)
        yield f"{path}.{name}{parameters(member) if inspect.isroutine(member) else ''}"


def library(module):
    for name in sorted(import_module(module).__all__):
        path, value = f"{module}.{name}", getattr(import_module(module), name)
        if inspect.isclass(value) and issubclass(value, Exception):
            yield f"{path}: {value.__base__.__name__}"
        elif inspect.isclass(value):
            # These are only ever returned, so how they are built is private.
            yield path + ("" if name in RETURNED else parameters(value))
            yield from members(path, value)
        else:
            yield path + (parameters(value) if callable(value) else "")


def command():
    for name, subcommand in {"": app, **dict(sorted(app.commands.items()))}.items():
        for parameter in subcommand.params:
            yield (line := " ".join(filter(None, ["$ streamprc", name, *parameter.opts])))
            if parameter.multiple or parameter.nargs == -1:
                yield f"{line}..."


def surface(modules):
    return [line for module in modules for line in library(module)] + list(command())


def test_the_public_names_signatures_and_flags_are_the_pinned_ones():
    absent = {"spark"} if not find_spec("pyspark") else set()
    absent |= {"river"} if lacks("river") else set()
    skipped = tuple(f"streamprc.integrations.{name}" for name in absent)
    pinned = [line for line in PINNED.read_text().splitlines() if not line.startswith(skipped)]
    assert surface([module for module in MODULES if module not in skipped]) == pinned


def test_the_docs_mention_every_public_name_and_flag():
    reference = (ROOT / "docs/reference/api.md").read_text()
    manual = (ROOT / "docs/reference/options.md").read_text()
    for line in PINNED.read_text().splitlines():
        if line.startswith("$"):
            assert all(flag in manual for flag in re.findall(r"--[a-z-]+", line)), line
        elif (name := re.split("[(:]", line)[0].rpartition(".")[2]) not in OPERATORS:
            assert re.search(rf"\b{name}\b", reference), line


if __name__ == "__main__":
    print(*surface(MODULES), sep="\n")
