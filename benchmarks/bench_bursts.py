"""Intervals, rankings and alarms on rows whose mistakes are not independent."""

import numpy as np
from prometheus_client import CollectorRegistry

from benchmarks.harness import Figure
from streamprc import Alarm, Comparison, Confusion, ScoreCurve, Segmented
from streamprc.integrations.prometheus import Collector

BURST = 20
PANES, ROWS = 60, 2400
TIMES = np.arange(ROWS) * 60 * PANES / ROWS
RIGHT = 0.8
RUNS = 200
SHARES = np.array([0.5, 0.3, 0.2])


# Each shape gives whether each of `rows` rows is right. In the long run, `share` of them are.


def independent(rng, rows, share):
    return rng.random(rows) < share


def bursts(rng, rows, share, length=BURST):
    """Every 20 rows draw a rate of their own."""
    rates = rng.beta(2 * share, 2 * (1 - share), rows // length + 2).repeat(length)
    return rng.random(rows) < rates[rng.integers(length) :][:rows]


def runs(rng, rows, share):
    """A row repeats the outcome before it four times in five."""
    return (rng.random(rows + 1) < share)[np.cumsum(rng.random(rows) < 0.2)]


def wandering(rng, rows, share):
    """The rate drifts by about 0.07, and takes some 200 rows to forget where it was."""
    memory = 0.9 ** np.arange(60)
    noise = np.convolve(rng.normal(size=rows // 20 + 60), memory / np.linalg.norm(memory), "valid")
    return rng.random(rows) < share + 0.07 * noise.repeat(20)[:rows]


SHAPES = independent, bursts, runs, wandering


def labelled(rng, shape, classes=2, share=RIGHT, truth=None):
    """A wrong prediction is the next class."""
    if truth is None:
        truth = rng.choice(classes, ROWS, p=SHARES[:classes] / SHARES[:classes].sum())
    return truth, np.where(shape(rng, ROWS, share), truth, (truth + 1) % classes)


def long_run(classes, share=RIGHT):
    right = np.eye(classes) * share + np.roll(np.eye(classes), 1, 1) * (1 - share)
    return Confusion.from_matrix(SHARES[:classes, None] * right, range(classes))


def filled(m, *columns):
    m.update_many(*columns, t=TIMES)
    return m


def exported(m):
    registry = CollectorRegistry()
    registry.register(Collector(m))
    labels = {"window": "1h", "class": "1"}
    return [registry.get_sample_value(f"streamprc_f1_{end}", labels) for end in ("lower", "upper")]


def of_scores(rng, shape):
    """Each interval's name, its ends, its ends were the order unknown, and the true value."""
    for classes, scores in (
        (2, [("precision",), ("recall",), ("f1",), ("specificity",), ("accuracy",)]),
        (3, [("f1", "micro"), ("f1", "macro"), ("precision", "macro"), ("recall", "macro")]),
        (3, [("balanced_accuracy",), ("mcc",), ("kappa",)]),
    ):
        rows = labelled(rng, shape, classes)
        m, plain = filled(Confusion("1h"), *rows), filled(Confusion(), *rows)
        for score in scores:
            true = getattr(long_run(classes), score[0])(*score[1:])
            yield " ".join(score[::-1]), m.interval(*score), plain.interval(*score), true


def of_windows(rng, shape):
    truth, predicted = rows = labelled(rng, shape)
    m, true = filled(Confusion("1h"), *rows), long_run(2).f1()
    by = filled(Segmented(Confusion("1h")), ["all"] * ROWS, *rows)
    for name, part, length in (
        ("a row window", filled(Confusion(ROWS), *rows), ROWS),
        ("a history", filled(Confusion(step="1m"), *rows), ROWS),
        ("a segment", by["all"], ROWS),
        ("a snapshot", m.snapshot(), ROWS),
        ("a view of 30 panes", m.last("30m"), ROWS // 2),
        ("a view of 5 panes", m.last("5m"), ROWS // 12),
        ("a step of 3 panes", m.series("3m")[-1][1], ROWS // 20),
    ):
        plain = Confusion()
        plain.update_many(truth[-length:], predicted[-length:])
        yield f"f1 of {name}", part.interval("f1"), plain.interval("f1"), true
    yield "f1, exported", exported(m), filled(Confusion(), *rows).interval("f1"), true


def of_differences(rng, shape):
    for classes, score, average in (2, "f1", "binary"), (2, "accuracy", "auto"), (3, "f1", "macro"):
        truth, champion = labelled(rng, shape, classes)
        rows = truth, (champion, labelled(rng, shape, classes, 0.75, truth)[1])
        true = np.subtract(
            *(
                m.accuracy() if score == "accuracy" else m.f1(average)
                for m in (long_run(classes, 0.75), long_run(classes))
            )
        )
        ours, plain = (
            filled(c, *rows).difference(score, average=average)[1:]
            for c in (Comparison("1h"), Comparison())
        )
        yield f"difference of {average} {score}".replace("auto ", ""), ours, plain, true


def interval_figures(rng):
    covered, widths = {}, {}
    for shape in SHAPES:
        for _ in range(RUNS):
            for cases in of_scores, of_windows, of_differences:
                for name, (low, high), plain, true in cases(rng, shape):
                    covered.setdefault(name, {}).setdefault(shape, []).append(low <= true <= high)
                    if shape is independent:
                        widths.setdefault(name, []).append((high - low) / (plain[1] - plain[0]))
    for name, found in covered.items():
        shares, width = {x: np.mean(hits) for x, hits in found.items()}, np.mean(widths[name])
        is_met = min(shares[x] for x in SHAPES[:3]) >= 0.88 and width <= 1.1
        outcome = f"{width:.2f}x as wide"
        yield Figure(f"Coverage: {name}", listed(shares), "", outcome, "0.88; 1.1x", is_met)


def listed(by_shape, form=".2f"):
    return ", ".join(f"{shape.__name__} {value:{form}}" for shape, value in by_shape.items())


def crowns_one_of_equals(rng, shape):
    c, looks = Comparison(step="1m"), 30
    first, second = (shape(rng, 400 * looks, RIGHT) for _ in range(2))
    for rows in np.split(np.arange(400 * looks), looks):
        c.update_many(np.ones(400, bool), (first[rows], second[rows]), t=rows * 3.0)
        _, low, high = c.difference("recall", sequential=True)
        if low > 0 or high < 0:
            return True
    return False


def lists_a_healthy_segment(rng, shape):
    by, segments, rows = Segmented(Confusion("1h")), 50, 300
    hits = np.concatenate([shape(rng, rows, RIGHT) for _ in range(segments)])
    times = np.tile(np.arange(rows) * 3600 / rows, segments)
    by.update_many(np.arange(segments).repeat(rows), np.ones(len(hits), bool), hits, t=times)
    return bool(by.below("recall", RIGHT))


def picks_too_high_a_threshold(rng, shape):
    """Only the rows that are right score over 0.5, so recall is 0.8 there and less above."""
    curve = filled(ScoreCurve("1h"), np.zeros(ROWS, bool), rng.random(ROWS) ** 4)
    filled(curve, np.ones(ROWS, bool), (shape(rng, ROWS, RIGHT) + rng.random(ROWS)) / 2)
    return curve.precision_at_recall(RIGHT, level=0.95).threshold > 0.5


def alarms_at_the_floor(rng, shape):
    return Alarm("recall", RIGHT).update_many(np.ones(20_000, bool), shape(rng, 20_000, RIGHT))


def rows_to_alarm(rng, shape):
    alarm = Alarm("recall", RIGHT)
    if alarm.update_many(np.ones(5000, bool), shape(rng, 5000, 0.85)):
        return np.nan
    fallen = shape(rng, 20_000, 0.5).tolist()
    return next((row for row, hit in enumerate(fallen, 1) if alarm.update(1, hit)), np.inf)


def figures():
    rng = np.random.default_rng()
    yield from interval_figures(rng)
    for work, trial in (
        ("A sequential difference ever crowns one of two equals", crowns_one_of_equals),
        ("`below` lists any of 50 segments at the floor", lists_a_healthy_segment),
        ("A threshold picked with `level` misses its recall", picks_too_high_a_threshold),
        ("`Alarm` fires within 20,000 rows at the floor", alarms_at_the_floor),
    ):
        shares = {x: np.mean([trial(rng, x) for _ in range(RUNS // 2)]) for x in SHAPES}
        is_met = max(shares[x] for x in SHAPES[:3]) <= 0.12
        yield Figure(work, listed(shares), "", "", "0.12 at most", is_met)
    delays = {x: np.nanmedian([rows_to_alarm(rng, x) for _ in range(RUNS // 2)]) for x in SHAPES}
    yield Figure("`Alarm`, median rows to see 0.85 fall to 0.5", listed(delays, ",.0f"))
