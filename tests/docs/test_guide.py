"""The README and the guide show real output.

To write today's output into them, run `REFRESH_DOCS=1 pytest tests/docs`. Then read the difference,
since the sentences around an output quote its figures.
"""

import os
import runpy
import shutil
from contextlib import chdir

import pytest

from tests.docs.transcripts import Example, refreshed, run_examples
from tests.optional import lacks
from tests.support import ROOT, require

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guide/*.md"))]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("logs")):
        runpy.run_path(str(ROOT / "examples/payments.py"))
    return folder


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_a_page_shows_what_its_examples_print(path, logs, tmp_path):
    page = path.read_text("utf-8")
    if ">>> from river" in page and lacks("river"):
        pytest.skip("needs river")
    if "$ curl" in page:
        require(shutil.which("curl"), "curl")
    shutil.copytree(logs, tmp_path, dirs_exist_ok=True)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with chdir(tmp_path):
        examples = run_examples(page)
    assert examples
    if os.environ.get("REFRESH_DOCS"):
        path.write_text(refreshed(page, examples), "utf-8")
        return
    for example in examples:
        assert example.holds(), f"{example.source}\n{example.shown}\nis now\n\n{example.printed}"


@pytest.mark.parametrize(
    ("shown", "holds"),
    [
        ("a 1\nb 2\nc 3\n", True),
        ("...\nb   2\n...\n", True),
        ("a 1\n...\n", True),
        ("a 1\n", False),
        ("", False),
        ("...\nb 3\n...\n", False),
        ("...\nc 3\n...\na 1\n", False),
    ],
)
def test_only_a_gap_excuses_a_line(shown, holds):
    assert Example("", shown, "a 1\nb 2\nc 3\n", (0, 0)).holds() == holds
