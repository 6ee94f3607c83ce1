"""No layer touches a private name of another. import-linter checks the order of the layers."""

import ast
from collections import defaultdict

from tests.support import ROOT

PACKAGE = ROOT / "streamprc"
# Named tuples, `sys` and `Enum` have these.
STANDARD = {"_replace", "_asdict", "_fields", "_getframe", "_value_"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in STANDARD


def declared(body):
    for line in body:
        if isinstance(line, ast.If):
            yield from declared(line.body)
        for target in getattr(line, "targets", [getattr(line, "target", line)]):
            yield getattr(target, "name", getattr(target, "id", None))


def trespasses(sources):
    """Each use of a private attribute that its layer does not define, and of another's import."""
    defined, used = defaultdict(set), []
    for path, text in sources.items():
        layer = path.split("/")[0]
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ClassDef):
                defined[layer] |= set(declared(node.body))
            elif isinstance(node, ast.Attribute):
                if isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self":
                    defined[layer].add(node.attr)
                used.append((path, layer, node.attr))
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("streamprc."):
                home = node.module.split(".")[1]
                used += [(path, None, alias.name) for alias in node.names if home != layer]
    return [
        (path, name)
        for path, layer, name in used
        if is_private(name) and name not in defined[layer]
    ]


def test_no_layer_uses_a_private_name_of_another():
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    assert trespasses({name: path.read_text() for name, path in files.items()}) == []


def test_a_trespass_would_be_found():
    lower = "class Core:\n def __init__(self): self._labels = 1\n def _commit(self): self._labels"
    upper = "from streamprc._counts.core import _hidden\ncore._commit()\ncore._labels = 2"
    found = trespasses({"_counts/core.py": lower, "_cli/merge.py": upper})
    assert sorted(found) == [("_cli/merge.py", name) for name in ("_commit", "_hidden", "_labels")]
