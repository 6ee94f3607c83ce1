"""What the last release documented, taken from git, works on today's code.

Values must be the same. Printed text, and the wording of errors, may differ.
"""

import ast
import doctest
import io
import re
import shlex
import subprocess
import tarfile
from contextlib import suppress

import pytest

import streamprc
from streamprc._cli.app import app
from streamprc._storage.files import load_with
from tests.cli.running import write
from tests.cli.watch.driving import Stepped, append
from tests.optional import needs_river
from tests.support import ROOT, require, run_python

RELEASE = "9b31c8b"
# What CHANGELOG.md says has changed: in each of the release's files, its text and today's.
CHANGED = {
    "late-labels.md": ("(0.47, [0.3..., 0.5...], True)", "(0.47, [0.3..., 0.9...], True)"),
    "public_api.txt": ("digits=3", "digits=None"),
}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    require(archive.returncode == 0, f"the commit {RELEASE} in git")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def pages(release):
    return [release / "README.md", *sorted(release.glob("docs/*.md"))]


def as_changed(path):
    text = path.read_text()
    return text.replace(*CHANGED[path.name]) if path.name in CHANGED else text


def run_examples(name, text, names):
    """How many ran. What one prints is not compared."""
    test = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    for example in test.examples:
        if "print(" in example.source and example.exc_msg is None:
            example.want = "...\n" * bool(example.want)
    said = io.StringIO()
    outcome = doctest.DocTestRunner(optionflags=FLAGS).run(test, out=said.write)
    assert not outcome.failed, said.getvalue()
    return outcome.attempted


@needs_river
def test_the_examples_in_its_pages_give_the_same_values(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sum(run_examples(page.name, as_changed(page), {}) for page in pages(release)) > 150


@needs_river
def test_the_examples_in_its_docstrings_give_the_same_values(release):
    ran = 0
    for path in sorted(release.glob("streamprc/**/*.py")):
        if path.name == "spark.py":  # Its examples need a session, and run with Spark's tests.
            continue
        names = {name: getattr(streamprc, name) for name in streamprc.__all__}
        if (folder := path.parent.name) in ("plot", "integrations") and ">>>" in path.read_text():
            module = "plot" if folder == "plot" else f"integrations.{path.stem}"
            exec(f"from streamprc.{module} import *", names)
        for node in ast.walk(ast.parse(path.read_text())):
            with suppress(TypeError):  # It is of a kind that has no docstring.
                ran += run_examples(path.name, ast.get_docstring(node) or "", dict(names))
    assert ran > 100


@needs_river
@pytest.mark.parametrize("script", ["demo.py", "fleet.py", "partial_fit.py"])
def test_its_example_programs_run(release, script):
    assert run_python(release / "examples" / script, PYTHONPATH=str(ROOT))


def test_the_commands_in_its_pages_are_understood(release):
    text = "".join(page.read_text() for page in pages(release)).replace("\\\n", " ")
    commands = re.findall(r"(?m)(?:^|\| )streamprc (report|merge|watch) ([^`|\n]*)$", text)
    assert len(commands) > 10
    for name, arguments in commands:
        command = app.commands[name]
        assert command.make_context(name, shlex.split(arguments, comments=True)).params


@pytest.mark.parametrize(
    "options",
    [
        {"time": "t", "window": "7", "by": ["k"]},
        {"time": "t", "window": "7", "by": ["k"], "every": "3"},
        {"window": "7", "by": ["k"], "weight": "t"},
        {"time": "t", "window": "10s", "every": "5s"},
    ],
)
def test_its_monitor_is_resumed(release, tmp_path, options):
    lines = [f"{n % 2},{n % 3 % 2},{1_700_000_000 + n},{'abc'[n % 3]}" for n in range(30)]
    log, state = write(tmp_path / "log.csv", "y_true,y_pred,t,k", *lines[:27]), tmp_path / "state"
    script = (
        f"import os; os.chdir({str(release)!r}); from tests.cli.watch.driving import Stepped\n"
        f"watch = Stepped({str(log)!r}, {str(state)!r}, **{options}); watch.look(); watch.stop()"
    )
    run_python("-c", script, STREAMPRC_BACKEND="python")
    assert load_with(state)[1]["version"] == 2
    append(log, "".join(f"{line}\n" for line in lines[27:]))
    resumed, unbroken = Stepped(log, state, **options), Stepped(log, **options)
    # The release kept no history for the verdict to rest on.
    assert resumed.report() | {"verdict": None} == unbroken.report() | {"verdict": None}
    resumed.stop()
    unbroken.stop()


def test_its_public_names_are_all_kept(release):
    """A signature may gain optional arguments."""

    def signatures(text):
        lines = (line.partition("(") for line in text.splitlines())
        return {
            name.removesuffix("..."): rest.removesuffix(")").split(", ") for name, _, rest in lines
        }

    now = signatures((ROOT / "tests/public_api.txt").read_text())
    for name, before in signatures(as_changed(release / "tests/public_api.txt")).items():
        assert [x for x in now[name] if x in before] == [x for x in before if x in now[name]], name
        assert set(before) - {""} <= set(now[name]), name
        assert all("=" in x or x in ("*", "") for x in set(now[name]) - set(before)), name
