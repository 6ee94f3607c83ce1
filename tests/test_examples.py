import doctest
import re

import pytest

import streamprc
from tests.optional import needs_river
from tests.support import run_python

CLASSES = [name for name in streamprc.__all__ if isinstance(getattr(streamprc, name), type)]


@needs_river
def test_the_demo_learns_and_its_shards_equal_the_whole():
    printed = run_python("examples/demo.py")
    assert "sum(shards) == all_time: True" in printed
    recent_f1 = [float(line.split()[3]) for line in re.findall(r"(?m)^ *\d+ +0\.\d{3} .*", printed)]
    assert len(recent_f1) == 10
    assert recent_f1[-1] > recent_f1[0]


@needs_river
def test_the_prequential_example_names_the_better_learner(tmp_path):
    printed = run_python("examples/prequential.py", tmp_path / "curves.png", MPLBACKEND="agg")
    assert "the Hoeffding tree was known" in printed
    assert (tmp_path / "curves.png").stat().st_size


def test_the_partial_fit_loop_scores_a_model_that_learns():
    scores = re.findall(r"(0\.\d+) on \d+\n", run_python("examples/partial_fit.py"))
    assert float(scores[-1]) > max(0.8, float(scores[0]))


@pytest.mark.parametrize("name", CLASSES)
def test_the_examples_of_a_public_class_hold(name):
    """pytest passes over these, since a class's `__module__` is not the file that it is in."""
    names = {other: getattr(streamprc, other) for other in streamprc.__all__}
    for example in doctest.DocTestFinder().find(names[name], name, False, names):
        assert not doctest.DocTestRunner().run(example).failed


def test_the_page_example_dates_and_explains_its_fall(tmp_path):
    run_python("examples/page.py", tmp_path / "page.html")
    told = "on Monday 12 February 2024, in country=ES and channel=app"
    assert told in (tmp_path / "page.html").read_text("utf-8")


def test_the_broken_slice_of_a_live_service_arrives_as_a_sentence():
    _, opened, _, closed = run_python("examples/incident.py").splitlines()
    assert re.match(r"chat: Recall fell from 0\.\d+ to 0\.\d+ on .*app=4.2 and os=android", opened)
    assert "It was back" in closed
