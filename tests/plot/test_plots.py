import io
import math
from datetime import UTC, datetime

import matplotlib
import numpy as np
import pytest
from matplotlib import dates, pyplot
from matplotlib.figure import Figure
from sklearn import metrics

from streamprc import Confusion, InputError, Probabilities, ScoreCurve, SetConfusion, plot
from tests.plot.samples import DAY, HOSTILE, noisy, noisy_rows, with_outage
from tests.support import batched, close, run_python


@pytest.fixture
def ax():
    return Figure().subplots()


def lines(ax):
    return {line.get_label(): list(line.get_ydata()) for line in ax.lines}


def texts(items):
    return [item.get_text() for item in items]


def test_each_picture_returns_the_axes_given_or_makes_its_own(ax):
    scores = batched(ScoreCurve(), [1, 0], [0.9, 0.1])
    pyplot.switch_backend("agg")
    for draw, data in [
        (plot.series, with_outage().series("1d")),
        (plot.matrix, with_outage()),
        (plot.curve, scores),
        (plot.calibration, batched(Probabilities(), [1, 0], [0.9, 0.1])),
        (plot.calibration, Probabilities()),
    ]:
        assert draw(data, ax=ax) is ax
        assert not pyplot.get_fignums()
        assert draw(data).figure is pyplot.gcf()
        pyplot.close("all")


def test_series_draws_each_step_and_leaves_undefined_scores_as_gaps(ax):
    plot.series(with_outage().series("1d"), ax=ax)
    assert lines(ax)["recall"] == [1] * 3 + [0] * 4 + [1] * 3
    assert lines(ax)["precision"] == close([1] * 3 + [math.nan] * 4 + [1] * 3)
    assert ax.lines[0].get_xdata()[3] == datetime(1970, 1, 4, tzinfo=UTC)


def test_series_spans_the_steps_that_have_no_score(ax):
    m = batched(Confusion(step="1d"), [0, 1, 0], [0, 1, 0], t=[0, 5 * DAY, 9 * DAY])
    first, last = dates.num2date(plot.series(m.series("1d"), ax=ax).get_xlim())
    assert first <= datetime(1970, 1, 1, tzinfo=UTC) < datetime(1970, 1, 10, tzinfo=UTC) <= last


def test_a_point_between_two_gaps_gets_a_dot(ax):
    m = batched(Confusion(step="1d"), [1] * 4, [1] * 4, t=np.array([0, 1, 30, 60]) * DAY)
    plot.series(m.series("1d"), "recall", ax=ax)
    assert np.flatnonzero(ax.lines[0].get_markevery()).tolist() == [30, 60]


def test_series_averages_as_scikit_learn_does(ax):
    truth, predicted = noisy_rows(list("abcd"), 60)
    plot.series(noisy(list("abcd"), 60).series(20), "f1", average="macro", ax=ax)
    parts = [slice(start, start + 20) for start in (0, 20, 40)]
    expected = [metrics.f1_score(truth[p], predicted[p], average="macro") for p in parts]
    assert lines(ax) == {"F1": close(expected)}


def test_a_band_is_the_interval(ax):
    m = batched(Confusion(100), [1] * 100, [1, 1, 1, 1, 0] * 20)
    plot.series(m.series(100), "recall", level=0.95, ax=ax)
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (round(heights.min(), 3), round(heights.max(), 3)) == (0.711, 0.867)


def test_a_negative_correlation_stays_in_view(ax):
    plot.series(batched(Confusion(2), [0, 1], [1, 0]).series(2), ["mcc", "f1"], ax=ax)
    assert ax.get_ylim()[0] < lines(ax)["MCC"][0] == -1


def test_series_of_sets_and_of_scores_draw_their_own_readers(ax):
    plot.series(batched(ScoreCurve(2), [1, 0], [0.1, 0.9]).series(2), ax=ax)
    plot.series(batched(SetConfusion(1), [{1, 2}], [{1}]).series(1), "recall", ax=ax)
    assert lines(ax) == {"average precision": [0.5], "ROC AUC": [0], "recall": [0.5]}


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
@pytest.mark.parametrize("labels", [None, ["c", "a"]])
def test_matrix_is_scikit_learns(ax, labels, normalize):
    plot.matrix(noisy(list("abc"), 90), labels, normalize, ax=ax)
    rows = noisy_rows(list("abc"), 90)
    expected = metrics.confusion_matrix(*rows, labels=labels, normalize=normalize)
    assert texts(ax.texts) == [f"{x:.2f}" if normalize else str(x) for x in expected.flat]
    shades = metrics.confusion_matrix(*rows, labels=labels, normalize=normalize or "true")
    assert ax.images[0].get_array().data == close(shades)
    assert texts(ax.get_yticklabels()) == texts(ax.get_xticklabels()) == (labels or list("abc"))


def test_a_large_matrix_keeps_the_worst_mistake_and_every_row(ax):
    m = noisy(range(1000), 5000).snapshot()
    m.update_many([900] * 50, [77] * 50)
    plot.matrix(m, ax=ax)
    names = texts(ax.get_yticklabels())
    assert (len(names), names[-1]) == (20, "(981 others)")
    cells = {text.get_position(): int(text.get_text().replace(",", "")) for text in ax.texts}
    assert cells[names.index("77"), names.index("900")] == 50
    assert sum(cells.values()) == 5050


def test_one_class_of_binary_data_is_still_two_by_two(ax):
    plot.matrix(batched(Confusion(), [1], [1]), ax=ax)
    assert texts(ax.get_xticklabels()) == ["0", "1"]
    assert texts(ax.texts) == ["0", "0", "0", "1"]


def test_curve_is_scikit_learns_and_its_steps_enclose_the_average_precision(ax):
    random = np.random.default_rng(0)
    scores = random.integers(1, 50, 300) / 100
    truth = random.random(300) < scores
    plot.curve(batched(ScoreCurve(), truth, scores), ax=ax)
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)
    assert ax.lines[0].get_xdata() == close(recall)
    assert ax.lines[0].get_ydata()[:-1] == close(precision[:-1])
    x, y = ax.lines[0].get_path().vertices.T
    assert -np.diff(x) @ y[:-1] == close(metrics.average_precision_score(truth, scores))


def test_labels_are_not_read_as_mathematics():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    plot.matrix(noisy(["$a_$", "$x^2$", "\x1b[0m"], 9), ax=left)
    for name in HOSTILE:
        plot.curve(batched(ScoreCurve(), [1], [0.5]), label=name, ax=right)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    for text in (">$a_$<", ">$x^2$<", r">'\x1b[0m'<", ">$a_$: AP", ">_x: AP"):
        assert text in svg.getvalue()


@pytest.mark.parametrize(
    ("draw", "data", "said"),
    [
        (plot.series, Confusion(10).series(5), "no steps"),
        (plot.matrix, Confusion(labels=["a"]), "no rows"),
        (plot.curve, batched(ScoreCurve(), [0], [0.5]), "no positive rows"),
    ],
)
def test_an_empty_picture_says_so(ax, draw, data, said):
    assert texts(draw(data, ax=ax).texts) == [said]


@pytest.mark.parametrize(
    ("draw", "remedy"),
    [
        (lambda: plot.series(Confusion()), r"m\.series"),
        (lambda: plot.series(with_outage().series("1d"), "recal"), "Pass one of: "),
        (lambda: plot.series(noisy(list("abc"), 9).series(9)), "another average"),
        (lambda: plot.series([(0, SetConfusion())], level=0.9), "Leave out level"),
        (lambda: plot.matrix(ScoreCurve()), r"at\(0\.5\)"),
        (lambda: plot.matrix(Confusion(), normalize="rows"), "Pass 'true'"),
        (lambda: plot.curve(Confusion()), "Pass a ScoreCurve"),
    ],
)
def test_a_wrong_argument_names_the_remedy_and_opens_no_figure(draw, remedy):
    with pytest.raises(InputError, match=remedy):
        draw()
    assert not pyplot.get_fignums()


def test_without_matplotlib_one_line_names_the_extra():
    script = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "try: import streamprc.plot\n"
        "except ImportError as error: print(error)"
    )
    assert "'plot' extra" in run_python("-c", script)


def test_an_array_of_axes_is_refused():
    with pytest.raises(InputError, match="single Matplotlib Axes"):
        plot.matrix(Confusion(), ax=Figure().subplots(1, 2))


def test_a_dict_of_series_gives_each_its_name_and_colour():
    models = {"_a": Confusion(step=2), "$b$": Confusion(step=2)}
    for m, predicted in zip(models.values(), ([1, 1, 1, 0], [0, 0, 1, 1]), strict=True):
        m.update_many([1] * 4, predicted)
    steps = {name: m.series(2) for name, m in models.items()}
    ax = plot.series(steps, "recall", ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a", "$b$"]
    assert [line.get_ydata().tolist() for line in ax.lines] == [[1, 0.5], [0, 1]]
    assert len({line.get_color() for line in ax.lines}) == 2


def test_calibration_draws_each_bin_with_a_dot_of_its_rows(ax):
    p = Probabilities(pos_label="$a$")
    p.update_many(["$a$", "b", "b"], [0.75, 0.75, 0.25], count=[1, 1, 4])
    plot.calibration(p, label="v2", ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[0.25, 0], [0.75, 0.5]]
    assert texts(ax.get_legend().get_texts()) == ["v2: calibration error 0.250"]
    assert ax.collections[0].get_sizes().tolist() == [220, 110]
    assert ax.get_xlabel() == "predicted probability of class $a$"
    with pytest.raises(InputError, match="Pass a Probabilities"):
        plot.calibration(ScoreCurve())


def test_a_series_has_room_for_a_loss_over_1(ax):
    plot.series(batched(Probabilities(step=1), [1, 1], [0.9, 0.01]).series(1), ax=ax)
    assert ax.get_ylim()[1] > max(lines(ax)["log loss"]) > 4


def test_incidents_are_shaded_around_their_steps(ax):
    m = Confusion(step=100)
    good, bad = [1] * 90 + [0] * 10, [1, 0] * 50
    m.update_many([1] * 4000, good * 20 + bad * 5 + good * 12 + bad * 3)
    assert not plot.series(m.series(100), incidents=False, ax=Figure().subplots()).patches
    plot.series(m.series(100), ax=ax)
    corners = [
        band.get_patch_transform().transform(band.get_path().vertices) for band in ax.patches
    ]
    assert [(x[:, 0].min(), x[:, 0].max()) for x in corners] == [(1950, 2450), (3650, 3900)]
    assert texts(ax.get_legend().get_texts()) == ["precision", "recall", "F1", "incident"]
