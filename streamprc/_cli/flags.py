"""Every flag, declared once. Nothing heavy is imported here, for --help's sake."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

_COLUMNS, _FILES, _LATE = "Columns", "How the files are written", "Labels that come late"
_SCORES, _TIME, _OUTPUT, _MONITOR = "Scores", "Time", "Output", "Monitor"

WEBHOOK = "STREAMPRC_WEBHOOK"  # Other users of a machine can see a flag, but not a variable.
OF_OUTPUT = "fail_under", "fail_if_worse", "json", "html", "save"
OF_MONITOR = "port", "host", "allow_host", "state", "floor", "webhook"
OF_STATES = (
    "threshold",
    "baseline",
    "reference",
    "sampled",
    "pos_label",
    "average",
    "tz",
    "window",
    "every",
)


class Help(NamedTuple):
    group: str
    metavar: str  # A switch has none.
    text: str
    variable: str | None = None


Text = str | None
Texts = list[str] | None


@dataclass(frozen=True)
class Flags:
    """As they were typed. One that was not given is None, or False."""

    truth: Annotated[
        Text, Help(_COLUMNS, "COL", "True labels; y_true by default. A COL may be a path: a.b[0].")
    ] = None
    pred: Annotated[Text, Help(_COLUMNS, "COL", "Predicted labels; y_pred by default.")] = None
    score: Annotated[Text, Help(_COLUMNS, "COL", "Scores, in place of --pred.")] = None
    probs: Annotated[
        Texts, Help(_COLUMNS, "COL", "Probabilities: a list, an object, or one column a class.")
    ] = None
    threshold: Annotated[float | None, Help(_COLUMNS, "X", "A score of X or more is positive.")] = (
        None
    )
    against: Annotated[
        Text, Help(_COLUMNS, "COL", "A challenger's predictions, or its scores.")
    ] = None
    weight: Annotated[Text, Help(_COLUMNS, "COL", "Each row's weight.")] = None
    by: Annotated[Texts, Help(_COLUMNS, "COL", "Score each segment too. Repeatable.")] = None
    explain: Annotated[
        Texts, Help(_COLUMNS, "COL", "Explain changes by this column too. Repeatable.")
    ] = None
    bins: Annotated[
        Texts, Help(_COLUMNS, "COL=10,100", "Cut numbers into ranges, for --by or --explain.")
    ] = None
    labels: Annotated[Texts, Help(_LATE, "FILE", "Take the truth from here. Repeatable.")] = None
    id: Annotated[
        Texts, Help(_LATE, "COL", "Each id counts once, and joins --labels. Repeatable.")
    ] = None
    label_id: Annotated[Texts, Help(_LATE, "COL", "Its name in --labels, if another.")] = None
    label_time: Annotated[Text, Help(_LATE, "COL", "When each label came.")] = None
    in_order: Annotated[bool, Help(_LATE, "", "Join by position, in place of --id.")] = False
    encoding: Annotated[Text, Help(_FILES, "NAME", "Of the text; UTF-8 by default.")] = None
    na: Annotated[
        Texts, Help(_FILES, "TEXT", "A label or score that is empty. Repeatable; '' for none.")
    ] = None
    decimal: Annotated[
        Text, Help(_FILES, ",|.", "The decimal mark; by default as the values show.")
    ] = None
    no_header: Annotated[bool, Help(_FILES, "", "Name columns by number, from 1.")] = False
    multilabel: Annotated[bool, Help(_FILES, "", "A row holds lists of labels.")] = False
    label_separator: Annotated[
        Text, Help(_FILES, "TEXT", "What joins a row's labels, if they are text.")
    ] = None
    wait: Annotated[
        Text, Help(_LATE, "7d", "How long to wait for a label. Older rows are settled.")
    ] = None
    default: Annotated[Text, Help(_LATE, "LABEL", "The truth of a row that gets no label.")] = None
    reference: Annotated[
        Text, Help(_LATE, "FILE", "Estimate, from this labelled log or saved curve.")
    ] = None
    sampled: Annotated[bool, Help(_LATE, "", "Estimate: the labels are a random sample.")] = False
    pos_label: Annotated[Text, Help(_SCORES, "LABEL", "The positive class; 1 for 0/1 labels.")] = (
        None
    )
    average: Annotated[
        Text, Help(_SCORES, "NAME", "binary, macro, micro or weighted; for sets, samples.")
    ] = None
    ignore: Annotated[
        Texts, Help(_SCORES, "LABEL", "Leave out rows of this truth. Repeatable.")
    ] = None
    fail_under: Annotated[
        Texts, Help(_SCORES, "SCORE=X", "Exit with 1 if under X: recall=0.8. Repeatable.")
    ] = None
    baseline: Annotated[
        Text, Help(_SCORES, "FILE", "Explain how the scores differ from this log's, or state's.")
    ] = None
    fail_if_worse: Annotated[
        Texts, Help(_SCORES, "SCORE", "Exit with 1 if it is clearly worse than in --baseline.")
    ] = None
    time: Annotated[Text, Help(_TIME, "COL", "Each row's time: a date, or Unix time.")] = None
    tz: Annotated[
        Text, Help(_TIME, "ZONE", "Of the calendar, and of times with none; UTC by default.")
    ] = None
    time_format: Annotated[
        Text, Help(_TIME, "FORMAT", "As for strptime, '%d/%m/%Y %H:%M'; or excel.")
    ] = None
    since: Annotated[Text, Help(_TIME, "TIME", "Only rows from this time on.")] = None
    until: Annotated[Text, Help(_TIME, "TIME", "Only rows before this time.")] = None
    window: Annotated[Text, Help(_TIME, "1h|1000", "Score only the newest time, or rows.")] = None
    step: Annotated[Text, Help(_TIME, "1m", "How finely a time window slides.")] = None
    every: Annotated[
        Text, Help(_TIME, "1h|1000|day", "Add a series: by time, rows, hour, day, week or month.")
    ] = None
    json: Annotated[bool, Help(_OUTPUT, "", "Print JSON, not tables.")] = False
    html: Annotated[Text, Help(_OUTPUT, "FILE", "Write a page with pictures.")] = None
    save: Annotated[Text, Help(_OUTPUT, "STATE", "Write the counts, for merge.")] = None
    mistakes: Annotated[Text, Help(_OUTPUT, "FILE", "Write the wrong rows as CSV.")] = None
    floor: Annotated[
        Texts, Help(_MONITOR, "SCORE=X", "An incident while it is clearly under X. Repeatable.")
    ] = None
    webhook: Annotated[
        Text, Help(_MONITOR, "URL", "POST here when an incident opens or closes.", WEBHOOK)
    ] = None
    port: Annotated[
        int | None, Help(_MONITOR, "9464", "Serve a page, /metrics and /report.json.")
    ] = None
    host: Annotated[
        Text, Help(_MONITOR, "ADDRESS", "127.0.0.1 by default, since there is no login.")
    ] = None
    allow_host: Annotated[
        Texts, Help(_MONITOR, "NAME", "A further name that it answers to. Repeatable.")
    ] = None
    state: Annotated[
        Text, Help(_MONITOR, "PATH", "Keep the counts and the position in the log here.")
    ] = None
