"""A score in the catalog works wherever a score is named."""

import pytest

from streamprc import Confusion, Segmented, plot
from streamprc._scores.catalog import CATALOG
from tests.cli.running import streamprc, write

TRUTHS, PREDICTIONS = [1, 1, 1, 1, 0, 0], [1, 0, 0, 0, 0, 0]
OF_LABELS = [name for name, score in CATALOG.items() if score.scope in ("class", "matrix")]


@pytest.mark.parametrize("name", OF_LABELS)
def test_a_score_is_a_method_a_ranking_and_a_plot(name):
    m, by = Confusion(step="1h"), Segmented(Confusion())
    m.update_many(TRUTHS, PREDICTIONS, t=[0] * 6)
    by.update_many(["a"] * 6, TRUTHS, PREDICTIONS)
    value = getattr(m, name)()
    assert by.worst(name) == [("a", value)]
    (axes,) = plot.series(m.series("1h"), name).figure.axes
    assert any(value in list(line.get_ydata()) for line in axes.lines)


@pytest.mark.parametrize(("floor", "status"), [(0.49, 0), (0.51, 1)])
def test_g_mean_is_a_floor_for_the_command(tmp_path, floor, status):
    rows = (f"{truth},{predicted}" for truth, predicted in zip(TRUTHS, PREDICTIONS, strict=True))
    log = write(tmp_path / "log.csv", "y_true,y_pred", *rows)
    assert streamprc("report", log, f"--fail-under g_mean={floor}").status == status
