"""A result as tables. Every string goes in as `Text`, so that none is read as markup."""

import math
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from streamprc._accumulators import headline
from streamprc._cli.chart import Chart
from streamprc._cli.messages import counted, printable
from streamprc._cli.result import Line, Result
from streamprc._scores import wording
from streamprc._scores.report import SCORES, lowest_f1_first
from streamprc._scores.wording import amount_text, score_name

MOST_CLASSES = 30
MOST_SEGMENTS = 20
MOST_STEPS = 36
_FEWEST_CHARTED = 8
_LONGEST_LABEL = 40
_DECIMALS = 4
_HEADS = [score_name(score) for score in SCORES]


def render(result: Result) -> RenderableType:
    sections = [_scope(result)]
    if result.total.n:
        parts = _headline, _curve, _classes, _series, _segments
        sections += [part(result) for part in parts]
    shown = [section for section in map(list, sections) if section]
    return Group(*[part for section in shown for part in (Text(), *section)][1:])


def _scope(result: Result) -> Iterator[RenderableType]:
    total = result.total
    scope = counted(total.n, "row")
    if total.weight != total.n:
        scope += f" of total weight {amount_text(total.weight)}"
    if span := total.span:
        scope += ", from {} to {} UTC".format(*map(wording.start_text, span))
    if result.average == "binary" and result.positive is not None:
        scores = f"for the class {wording.short_label(result.positive, _LONGEST_LABEL)}"
    else:
        scores = f"{result.average} averages"
    yield Text(printable(result.title), "bold")
    yield Text(f"{scope}. Scores are {scores}." if total.n else f"{scope}.")
    yield from (Text(printable(note), "yellow") for note in result.notes)


def _headline(result: Result) -> Iterator[RenderableType]:
    table = Table.grid(padding=(0, 3))
    for name, value, ends in headline.scores(result.total, result.average, headline.HEADLINE):
        interval = f"95% interval {ends[0]:.3f} to {ends[1]:.3f}" if ends else ""
        table.add_row(score_name(name), Text(_score(value), "bold"), Text(interval, "dim"))
    yield table


def _curve(result: Result) -> Iterator[RenderableType]:
    if (curve := result.curve) is None or math.isnan((best := curve.best_f1()).threshold):
        return
    yield Text(
        f"Average precision {_score(curve.average_precision())}, ROC AUC "
        f"{_score(curve.roc_auc())}. F1 is best at the threshold {best.threshold}, with "
        f"precision {_score(best.precision)} and recall {_score(best.recall)}."
    )


def _classes(result: Result) -> Iterator[RenderableType]:
    report = result.total.report().to_dict()
    rows = report["classes"]
    if len(rows) > MOST_CLASSES:
        rows.sort(key=lowest_f1_first)
    table = _table("class", *_HEADS, "support")
    for row in rows[:MOST_CLASSES]:
        name = Text(wording.short_label(row["label"], _LONGEST_LABEL))
        table.add_row(name, *(_score(row[s]) for s in SCORES), amount_text(row["support"]))
    for average in ("micro", "macro", "weighted", "samples"):
        scores = [report.get(average, {}).get(name) for name in SCORES]
        if scores != [None] * len(scores):
            table.add_row(f"{average} avg", *map(_score, scores), style="dim")
    yield table
    yield from _left_out(len(rows), MOST_CLASSES, "classes, lowest F1 first")


def _series(result: Result) -> Iterator[RenderableType]:
    lines = result.step_lines
    if not lines:
        return
    if len(lines) >= _FEWEST_CHARTED:
        yield Chart(lines)
    if outage := wording.longest_outage([x.name for x in lines], [x.recall for x in lines]):
        yield Text(outage, "bold red")
    if len(lines) > MOST_STEPS:
        yield Text(
            f"{len(lines):,} steps; a gap is an undefined score. The JSON report lists them.", "dim"
        )
        return
    if len(lines) >= _FEWEST_CHARTED or outage:
        yield Text()
    head = "from" if isinstance(lines[0].name, int) else "from (UTC)"
    yield _line_table(head, (wording.start_text(line.name) for line in lines), lines)


def _segments(result: Result) -> Iterator[RenderableType]:
    if lines := result.segment_lines[:MOST_SEGMENTS]:
        head = wording.key_text(tuple(result.key_names), _LONGEST_LABEL) or "segment"
        yield _line_table(head, (wording.key_text(x.name, _LONGEST_LABEL) for x in lines), lines)
        yield from _left_out(len(result.segment_lines), MOST_SEGMENTS, "segments, lowest F1 first")


def _line_table(head: str, names: Iterable[str], lines: Sequence[Line]) -> Table:
    table = _table(head, *_HEADS, "rows")
    for name, line in zip(names, lines, strict=True):
        scores = [getattr(line, score) for score in SCORES]
        cells = (Text(_score(score), "red" if score == 0 else "") for score in scores)
        table.add_row(Text(name), *cells, f"{line.n:,}")
    return table


def _left_out(count: int, most: int, what: str) -> Iterator[RenderableType]:
    if count > most:
        yield Text(f"{most} of {count:,} {what}. The JSON report has all.", "dim")


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(Text(first), overflow="fold")
    for head in others:
        table.add_column(head, justify="right", no_wrap=True)
    return table


def _score(score: float | None) -> str:
    return wording.score_text(score, _DECIMALS)
