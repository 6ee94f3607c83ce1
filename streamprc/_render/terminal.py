"""A summary as tables. Every string goes in as `Text`, so that none is read as markup."""

import math
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from streamprc._messages import printable
from streamprc._render.chart import Band, Chart
from streamprc._scores.catalog import CATALOG, MAIN
from streamprc._scores.findings import Explanation
from streamprc._summary import verdict, wording
from streamprc._summary.figures import Figure, Line
from streamprc._summary.health import Health
from streamprc._summary.incidents.incident import Reported, scale_of
from streamprc._summary.scored import LISTED_SEGMENTS, Scored
from streamprc._summary.summary import Headline, Summary
from streamprc._summary.wording import amount_text

MOST_CLASSES = 30
MOST_STEPS = 36
MOST_INCIDENTS = 10
_MOST_IN_FULL = 2
_MOST_CHANGES = 5
_FEWEST_CHARTED = 8
_LONGEST_LABEL = 40
_DIAGRAM_WIDTH = 20
_DECIMALS = 4
_MOST_PREDICTED = 5
_HEADS = [CATALOG[score].title for score in MAIN]


def to_text(summary: Summary) -> str:
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(render(summary))
    return capture.get()


def render(summary: Summary, health: Health | None = None) -> RenderableType:
    incidents = verdict.gravest_first(summary.incidents)
    sections = [_verdict(summary, health)]
    sections += [_incident(summary, x) for x in incidents[:_MOST_IN_FULL] if x.is_open]
    sections += [_other_incidents(summary, incidents), _changes(summary.explanation, "baseline")]
    sections += [_scope(summary, health), *map(_headline, summary.headlines)]
    if summary.lead.n:
        parts = _probabilities, _challenge, _curve, _reliability, _classes, _series, _segments
        sections += [part(summary) for part in parts]
    sections += [_estimates(summary), _predictions(summary)]
    shown = [section for section in map(list, sections) if section]
    return Group(*[part for section in shown for part in (Text(), *section)][1:])


def _verdict(summary: Summary, health: Health | None) -> Iterator[RenderableType]:
    """A live screen is cut off at the bottom, so what is wrong with the monitor is here too."""
    yield Text(printable(summary.verdict), "bold red" if summary.is_worse else "bold")
    if health and health.troubles:
        said = " ".join([f"The monitor {health.phrase}.", *health.troubles])
        yield Text(printable(said), "bold red" if health.problems else "yellow")


def _incident(summary: Summary, incident: Reported) -> Iterator[RenderableType]:
    period = summary.period_text(incident)
    yield Text(printable(", ".join(filter(None, [incident.title, period]))), "bold")
    if incident.text not in summary.verdict:
        yield Text(printable(f"{incident.text} It is still going on."), "red")
    for course in incident.courses[:1]:
        band = Band("", course.values, "red", *scale_of([course]))
        yield Text(printable(f"{course.title}, step by step:"), "dim")
        yield Chart([band], list(map(summary.step_name, course.starts)))
    if changes := list(_changes(incident.facts.explanation, "before")):
        yield Group(Text(), *changes)
    elif incident.unexplained_text:
        yield Text(incident.unexplained_text, "dim")
    if (segments := incident.segments) and (listed := segments.listed[:_MOST_CHANGES]):
        head = wording.key_text(tuple(segments.names), _LONGEST_LABEL)
        table = _table(f"{head}, at that time", "before", "during", "rows")
        for name, row in zip(_keys(x.key for x in listed), listed, strict=True):
            table.add_row(Text(name), _score(row.before), _score(row.during), f"{row.n:,}")
        yield Group(Text(), table)
        if segments.total > len(listed):
            yield Text(f"Of {segments.total:,} segments, these did most to move the score.", "dim")


def _changes(why: Explanation | None, earlier: str) -> Iterator[RenderableType]:
    if not why or not (changes := verdict.changes_in(why, _LONGEST_LABEL)):
        return
    table = _table("what explains it", earlier, "now", "share", "effect")
    for where, cause, part in changes[:_MOST_CHANGES]:
        share = " to ".join(map(wording.share_text, (part.share_before, part.share_after)))
        name = Text.assemble(where, (f": {cause}", "dim"))
        table.add_row(name, _score(part.before), _score(part.after), share, f"{part.effect:+.4f}")
    yield table
    yield from _left_out(len(changes), _MOST_CHANGES, "slices")
    if parts := verdict.of_parts(why):
        yield Text(parts, "dim")


def _other_incidents(summary: Summary, incidents: list[Reported]) -> Iterator[RenderableType]:
    for index, incident in enumerate(incidents[:MOST_INCIDENTS]):
        if incident.is_open and index >= _MOST_IN_FULL:
            yield Text(printable(f"{incident.text} It is still going on."), "red")
        elif not incident.is_open and incident.text not in summary.verdict:
            yield Text(printable(incident.text))
    yield from _left_out(len(incidents), MOST_INCIDENTS, "incidents")


def _scope(summary: Summary, health: Health | None) -> Iterator[RenderableType]:
    lead = summary.lead
    yield Text(printable(summary.title), "bold")
    scores = f"{lead.average} averages"
    if lead.average == "binary" and lead.positive is not None:
        scores = f"for the class {wording.short_label(lead.positive, _LONGEST_LABEL)}"
    plain = [f"{x.scope}." for x in summary.headlines if not x.kind]
    said = [*plain, f"Scores are {scores}." * bool(lead.n or summary.estimate)]
    yield Text(" ".join(filter(None, [*said, summary.window_text, summary.join_text])))
    if summary.settings:
        yield Text(printable("; ".join(f"{name}: {x}" for name, x in summary.settings)), "dim")
    if health:
        yield Text(" ".join(f"{name}: {text}." for name, text in health.arrivals()), "dim")
        yield from (Text(printable(f"Bad line: {line}"), "yellow") for line in health.bad_lines)
    told = health.troubles if health else []
    yield from (Text(printable(note), "yellow") for note in summary.notes if note not in told)


def _headline(headline: Headline) -> Iterator[RenderableType]:
    if headline.kind:
        yield Text.assemble((headline.kind.capitalize(), "bold"), f": {headline.scope}.")
        yield Text(printable(headline.meaning), "dim")
    table = Table.grid(padding=(0, 3))
    for figure in headline.figures:
        style = "dim" if headline.kind == "provisional" else "bold"
        table.add_row(figure.title, Text(_score(figure.value), style), _interval(figure, ".3f"))
    if headline.figures:
        yield table


def _interval(figure: Figure, form: str) -> Text:
    ends = figure.bounds
    return Text(f"95% interval {ends[0]:{form}} to {ends[1]:{form}}" if ends else "", "dim")


def _of_rows(scored: Scored, name: str) -> str:
    return name if scored.kind == "final" else f"{name} ({scored.kind})"


def _probabilities(summary: Summary) -> Iterator[RenderableType]:
    if found := summary.lead.probabilities:
        table = Table.grid(padding=(0, 3))
        for figure in found.figures.values():
            table.add_row(figure.title, Text(_score(figure.value), "bold"))
        yield Text(printable(f"{_of_rows(summary.lead, 'Probabilities')}. {found.meaning}"), "dim")
        yield table


def _reliability(summary: Summary) -> Iterator[RenderableType]:
    if not (found := summary.lead.probabilities) or not found.points:
        return
    table = _table("probability", "came true", "rows", "0" + " " * (_DIAGRAM_WIDTH - 1) + "1")
    for given, observed, rows in found.points:
        marks = {round(given * _DIAGRAM_WIDTH): "|", round(observed * _DIAGRAM_WIDTH): "o"}
        diagram = "".join(marks.get(column, ".") for column in range(_DIAGRAM_WIDTH + 1))
        table.add_row(_score(given), _score(observed), f"{rows:,}", diagram)
    yield table
    key = "A | is the probability, and an o is how often it came true."
    yield Text(printable(f"{found.calibration_text} {key}"), "dim")


def _challenge(summary: Summary) -> Iterator[RenderableType]:
    if challenge := summary.lead.challenge:
        table = _table(_of_rows(summary.lead, "score"), "champion", "challenger", "difference", "")
        for champion, challenger, gap in challenge.scores:
            value = "-" if math.isnan(gap.value) else f"{gap.value:+.{_DECIMALS}f}"
            table.add_row(
                gap.title, _score(champion), _score(challenger), value, _interval(gap, "+.3f")
            )
        yield Text(f"{challenge.verdict} {summary.lead.challenge_scope}".strip(), "bold")
        yield table


def _curve(summary: Summary) -> Iterator[RenderableType]:
    if (tradeoff := summary.lead.tradeoff) is None:
        return
    areas, best, advice = tradeoff.areas, tradeoff.best, tradeoff.advice
    said = ""
    if not summary.lead.probabilities:  # Otherwise they are among its scores.
        said = f"Average precision {_score(areas['average_precision'])}, "
        said += f"ROC AUC {_score(areas['roc_auc'])}."
    if best and advice:
        said += f" {advice.text}"
    if best and advice and advice.is_recommended:
        said += (
            f" At {best.threshold}, these rows have precision {_score(best.precision)} and "
            f"recall {_score(best.recall)}."
        )
    if said:
        yield Text(said.strip())


def _classes(summary: Summary) -> Iterator[RenderableType]:
    report, rows = summary.lead.report, summary.lead.class_rows(MOST_CLASSES)
    table = _table(_of_rows(summary.lead, "class"), *_HEADS, "support")
    names = wording.told_apart((row["label"] for row in rows[:MOST_CLASSES]), _LONGEST_LABEL)
    for row in rows[:MOST_CLASSES]:
        scores = (_score(row[s]) for s in MAIN)
        table.add_row(Text(names[row["label"]]), *scores, amount_text(row["support"]))
    for average in ("micro", "macro", "weighted", "samples"):
        values = [report.get(average, {}).get(name) for name in MAIN]
        if values != [None] * len(values):
            table.add_row(f"{average} avg", *map(_score, values), style="dim")
    yield table
    yield from _left_out(len(rows), MOST_CLASSES, "classes, lowest F1 first")


def _series(summary: Summary) -> Iterator[RenderableType]:
    lead = summary.lead
    if not lead.steps:
        return
    yield Text(lead.step_text, "dim")
    yield from _steps(summary, lead.steps, "" if lead.kind == "final" else f", {lead.kind}")


def _steps(summary: Summary, lines: Sequence[Line], kind: str) -> Iterator[RenderableType]:
    names = [summary.step_name(line.name) for line in lines]
    if len(lines) >= _FEWEST_CHARTED:
        yield Chart.of_scores(lines, names)
        yield Text()
    if len(lines) > MOST_STEPS:
        told = f"{len(lines):,} steps{kind}; a gap is an undefined score."
        yield Text(f"{told} The JSON report lists them.", "dim")
        return
    first = lines[0].name
    head = "from" + ("" if isinstance(first, int) else f" ({summary.zone_name})") + kind
    yield _line_table(head, names, lines)


def _key_head(summary: Summary) -> str:
    return wording.key_text(tuple(summary.key_names), _LONGEST_LABEL) or "segment"


def _keys(keys: Iterable[object]) -> list[str]:
    return list(wording.told_apart(keys, _LONGEST_LABEL).values())


def _segments(summary: Summary) -> Iterator[RenderableType]:
    if listed := summary.lead.segments_by_mistakes[:LISTED_SEGMENTS]:
        lines, head = [x.line for x in listed], _of_rows(summary.lead, _key_head(summary))
        excess = [wording.excess_text(x.excess) for x in listed]
        yield _line_table(head, _keys(x.name for x in lines), lines, {"excess": excess})
        count = len(summary.lead.segments_by_mistakes)
        mistakes = "mistakes" if summary.lead.weight == summary.lead.n else "the weight of mistakes"
        yield Text(f"Excess: {mistakes} beyond what the overall rate would give.", "dim")
        yield from _left_out(count, LISTED_SEGMENTS, "segments, most excess first")


def _estimates(summary: Summary) -> Iterator[RenderableType]:
    if not (estimates := summary.estimates):
        return
    if estimates.steps and not summary.settled:
        yield from _steps(summary, [step.line for step in estimates.steps], ", estimated")
    if listed := estimates.worst_segments[:LISTED_SEGMENTS]:
        lines, shifts = [x.line for x in listed], [wording.score_text(x.shift, 2) for x in listed]
        head = f"{_key_head(summary)} (estimated)"
        yield _line_table(head, _keys(x.name for x in lines), lines, {"shift": shifts})
        yield from _left_out(len(estimates.segments), LISTED_SEGMENTS, "segments, lowest F1 first")


def _predictions(summary: Summary) -> Iterator[RenderableType]:
    if not (predictions := summary.predictions) or not predictions.n:
        return
    labels, rows = predictions.shares(_MOST_PREDICTED)
    table = _table("predicted, labelled or not", *_keys(labels), "rows")
    names = _keys(row.key for row in rows[1 : LISTED_SEGMENTS + 1])
    for name, row in zip(["all", *names], rows, strict=False):
        table.add_row(Text(name), *map(wording.share_text, row.shares), f"{row.n:,}")
    yield table
    yield from _left_out(len(rows) - 1, LISTED_SEGMENTS, "segments, largest first")


def _line_table(
    head: str, names: list[str], lines: Sequence[Line], more: dict[str, list[str]] | None = None
) -> Table:
    table = _table(head, *_HEADS, "rows", *(more or ()))
    for name, line, *others in zip(names, lines, *(more or {}).values(), strict=True):
        scores = [line.value(score) for score in MAIN]
        cells = (Text(_score(score), "red" if score == 0 else "") for score in scores)
        table.add_row(Text(name), *cells, f"{line.n:,}", *others)
    return table


def _left_out(count: int, most: int, what: str) -> Iterator[RenderableType]:
    if count > most:
        yield Text(f"{most} of {count:,} {what}. The JSON report has all.", "dim")


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(Text(first), overflow="fold")
    for head in others:
        table.add_column(Text(head), justify="right", no_wrap=True)
    return table


def _score(score: float | None) -> str:
    return wording.score_text(score, _DECIMALS)
