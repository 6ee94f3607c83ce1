"""What a training loop asks for: padding, learning curves, fading, and batches of groups."""

import math
import pydoc
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from sklearn import metrics as sk

import streamprc
from streamprc import (
    Comparison,
    Confusion,
    InputError,
    LabelJoin,
    MergeError,
    ScoreCurve,
    Segmented,
    SetConfusion,
    WindowError,
)
from tests.support import batched, close, fed, run_python

RNG = np.random.default_rng(7)
TRUTH, PREDICTED = RNG.integers(3, size=(2, 1000))
LABELS = (RNG.random(2000) < 0.2).astype(int)
SCORES = (RNG.normal(size=2000) / 8 + 0.35 + LABELS / 4).clip(0.11, 0.9).round(3)


@pytest.mark.parametrize("rows", [20, 1000])
@pytest.mark.parametrize("window", [None, 5000, "1h"])
def test_padding_is_only_counted_as_ignored(rows, window):
    truth, predicted = np.where(np.arange(rows) % 4, TRUTH[:rows], -100), PREDICTED[:rows]
    m, kept = Confusion(window, ignore=-100), truth >= 0
    for _ in range(2):  # The second batch has only known labels.
        m.update_many(truth, predicted)
    assert (m.ignored, m.classes) == (rows // 2, [0, 1, 2])
    assert m.f1("macro") == close(sk.f1_score(truth[kept], predicted[kept], average="macro"))
    assert (
        (m + Confusion(window, ignore=-100)).ignored
        == streamprc.loads(streamprc.dumps(m)).ignored
        == m.ignored
    )


def test_every_class_ignores_and_so_does_a_join():
    assert fed(ScoreCurve(ignore=[-1, 9]), (9, 0.5), (1, 0.5)).n == 1
    assert fed(SetConfusion(ignore="O"), ({"O", "a"}, {"O", "b"})).classes == ["a", "b"]
    with LabelJoin(Confusion(ignore="unsure", pos_label="a")) as join:
        join.predict_many([1, 2], ["a", "a"])
        join.label_many([1, 2], ["unsure", "unsure"])
        join.label(2, "a")
    assert (join.target.n, join.target.ignored) == (1, 1)


@pytest.mark.parametrize("batch", [1, 32, 1000])
def test_a_history_of_rows_gives_a_learning_curve(batch):
    m = Confusion(step=100)
    for start in range(0, 1000, batch):
        m.update_many(TRUTH[start : start + batch], PREDICTED[start : start + batch])
    curve = m.series(100, window=300).to_pandas(scores=["kappa"])
    assert list(curve.index) == list(range(0, 1000, 100))
    for start, kappa in curve.kappa.items():
        rows = slice(max(start - 200, 0), start + 100)
        assert kappa == close(sk.cohen_kappa_score(TRUTH[rows], PREDICTED[rows]))


def test_histories_of_rows_merge_only_by_their_offsets():
    def shard(rows, **t):
        return batched(Confusion(step=100), TRUTH[rows], PREDICTED[rows], **t)

    offsets = np.arange(1000)
    halves = [shard(offsets[n::2], t=offsets[n::2]) for n in (0, 1)]
    assert sum(halves) == shard(offsets, t=offsets)
    with pytest.raises(MergeError, match="offset"):
        shard(offsets) + shard(offsets)


def test_a_faded_view_equals_the_fading_factor_recursion():
    m, alpha, hits, rows = Confusion(5000), 0.5 ** (1 / 70), 0, 0
    view = m.faded(70)
    for index, (truth, predicted) in enumerate(zip(TRUTH, PREDICTED, strict=True)):
        m.update(truth, predicted)
        hits, rows = alpha * hits + (truth == predicted), alpha * rows + 1
        if index % 50 == 0:
            assert view.accuracy() == pytest.approx(hits / rows, abs=1e-9)


def test_a_faded_view_ages_by_whole_panes():
    m = batched(Confusion(step="1h"), [1, 1, 1], [1, 1, 0], t=[0, 3599, 7200])
    assert m.faded("1h").counts() == (0.5, 0, 1, 0)


@pytest.mark.parametrize("window", [{}, {"window": "1h"}, {"step": "1m"}])
def test_a_count_stands_for_so_many_rows(window):
    counts, t = RNG.integers(4, size=50), 1000
    grouped = batched(Confusion(**window), TRUTH[:50], PREDICTED[:50], 0.1, t=t, count=counts)
    rows = TRUTH[:50].repeat(counts), PREDICTED[:50].repeat(counts)
    assert grouped == batched(Confusion(**window), *rows, [0.1] * counts.sum(), t=t)
    with pytest.raises(WindowError, match="count"):
        Confusion(10).update_many([1], [1], count=[2])


def test_calendar_steps_follow_a_change_of_the_clocks():
    berlin, m = ZoneInfo("Europe/Berlin"), Confusion(step="1h")
    first = int(datetime(2024, 3, 30, tzinfo=berlin).timestamp())
    m.update_many([1] * 71, [1] * 71, t=first + 3600 * np.arange(71))
    assert [(s.day, day.n) for s, day in m.series("day", tz=berlin)] == [
        (30, 24),
        (31, 23),
        (1, 24),
    ]
    assert [week.n for _, week in m.series("1w", tz="Europe/Berlin")] == [47, 24]
    assert m.series("month")[0][0] == datetime(2024, 3, 1, tzinfo=UTC)
    with pytest.raises(WindowError, match="step='30m'"):
        m.series("day", tz="Asia/Kolkata")


def test_segments_have_views_and_named_keys():
    by = Segmented(Confusion(step="1m"))
    by.update_many([("DE", 1), ("FR", 1), ("DE", 1)], [1, 1, 1], [1, 1, 0], t=[0, 0, 600])
    assert {key: m.recall() for key, m in by.last("5m").items()} == {("DE", 1): 0}
    assert by.between(0, 60).total().n == 2
    assert by.to_pandas(names=["country", "version"]).recall["DE", 1] == 0.5


def test_the_roc_curve_and_the_cheapest_point_equal_a_search():
    c = batched(ScoreCurve(), LABELS, SCORES)
    rates, recalls, _ = sk.roc_curve(LABELS, SCORES, drop_intermediate=False)
    assert c.roc_curve().false_positive_rate[::-1] == close(rates[1:])
    assert c.roc_curve().recall[::-1] == close(recalls[1:])

    def cost(threshold):
        return (5 * ((threshold <= SCORES) > LABELS) + 20 * ((threshold <= SCORES) < LABELS)).sum()

    assert cost(c.cheapest(fp=5, fn=20).threshold) == min(map(cost, SCORES))
    assert c.cheapest(fp=1, fn=0).threshold == math.inf


def test_a_level_asks_the_interval_to_meet_the_condition():
    c = batched(ScoreCurve(), LABELS, SCORES)
    sure, hopeful = c.recall_at_precision(0.8, level=0.95), c.recall_at_precision(0.8)
    assert c.at(sure.threshold).interval("precision")[0] >= 0.8
    assert c.at(hopeful.threshold).interval("precision")[0] < 0.8
    assert c.at(c.precision_at_recall(0.8, level=0.95).threshold).interval("recall")[0] >= 0.8


def test_thresholds_from_linspace_are_read_as_they_were_meant():
    c = batched(ScoreCurve(), LABELS, SCORES)
    assert [c.at(t) for t in np.linspace(0, 1, 11)] == [c.at(n / 10) for n in range(11)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: fed(Confusion(9, pos_label="<b>"), ("<b>", "<b>"), ("<b>", "x")),
        lambda: fed(Confusion(9, pos_label="<b>"), ("<b>", "<b>"), ("<b>", "x")).series(2),
        lambda: fed(ScoreCurve(), (1, 0.5), (0, 0.5)),
        lambda: fed(Comparison(), (1, (1, 1)), (1, (0, 1))),
        lambda: batched(Segmented(Confusion()), ["<b>"] * 2, [1, 1], [1, 0]),
    ],
)
def test_a_notebook_shows_scores_and_keeps_labels_as_text(make):
    shown = make()._repr_html_()
    assert "0.5000" in shown
    assert "<b>" not in shown


def test_help_explains_the_arguments_and_plot_needs_no_import():
    assert "zero_division" in pydoc.getdoc(Confusion().f1)
    script = "import streamprc, sys; print('matplotlib' in sys.modules, streamprc.plot.__all__[0])"
    assert run_python("-c", script) == "False calibration\n"


SENTENCES = [["B", "I"], ["O"]], [["I", "B"], ["O"]]
PROBABILITIES = np.array([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4]])
REMEDIES = [
    (
        lambda: batched(Confusion(), *SENTENCES),
        "flatten",
        lambda: batched(Confusion(), *(np.concatenate(x) for x in SENTENCES)).accuracy() * 3,
    ),
    (
        lambda: batched(Confusion(), [0, 1, 0], PROBABILITIES),
        "argmax",
        lambda: batched(Confusion(), [0, 1, 0], PROBABILITIES.argmax(1)).f1(),
    ),
    (
        lambda: batched(ScoreCurve(), [0, 1, 0], PROBABILITIES),
        r"\[:, 1\]",
        lambda: batched(ScoreCurve(), [0, 1, 0], PROBABILITIES[:, 1]).roc_auc(),
    ),
    (
        lambda: fed(Confusion(), (1, 0.7)),
        "threshold",
        lambda: fed(Confusion(), (1, 0.7 >= 0.5)).f1(),
    ),
    (
        lambda: fed(Confusion(), (np.ones(2), np.ones(2))),
        "update_many",
        lambda: batched(Confusion(), np.ones(2), np.ones(2)).f1(),
    ),
    (
        lambda: fed(Confusion(), ("a", "a")).f1(),
        "pos_label=, or another average",
        lambda: fed(Confusion(), ("a", "a")).f1(pos_label="a"),
    ),
    (
        lambda: streamprc.rolling([1], [1], "1h", t=[4e9]),
        "max_ahead",
        lambda: streamprc.rolling([1], [1], "1h", t=[4e9], max_ahead=None).f1[0],
    ),
    (
        lambda: fed(ScoreCurve(digits=3), (1, 0.6)).at(0.54218),
        r"thresholds=\[0.54218\]",
        lambda: fed(ScoreCurve(digits=3, thresholds=[0.54218]), (1, 0.6)).at(0.54218).f1(),
    ),
    (
        lambda: fed(SetConfusion(), ("a", "a")),
        "pass {'a'}",
        lambda: fed(SetConfusion(), ({"a"}, {"a"})).f1(),
    ),
    (
        lambda: fed(Confusion(step="1h"), (1, 1)).last("90m"),
        "step='30m'",
        lambda: fed(Confusion(step="30m"), (1, 1)).last("90m").f1(),
    ),
    (
        lambda: fed(Confusion(5), (1, 1)) + fed(Confusion(5), (1, 1)),
        "snapshot",
        lambda: sum(fed(Confusion(5), (1, 1)).snapshot() for _ in range(2)).f1(),
    ),
]


@pytest.mark.parametrize(("mistake", "remedy", "mended"), REMEDIES, ids=[x[1] for x in REMEDIES])
def test_the_remedy_of_a_common_error_gives_the_right_score(mistake, remedy, mended):
    with pytest.raises(streamprc.Error, match=remedy):
        mistake()
    assert mended() == 1


def test_the_prediction_of_one_row_may_be_an_array():
    assert fed(Confusion(), (1, np.array([1])), (np.array([[1]]), 0)).recall() == 0.5
    assert batched(Confusion(), np.ones((3, 1)), np.array([[1], [1], [0]])).counts().fn == 1


def test_weights_that_can_be_known_are_refused_an_interval():
    with pytest.raises(InputError, match="weight"):
        Confusion.from_matrix([[1.5, 0], [0, 2]], [0, 1]).interval("recall")
