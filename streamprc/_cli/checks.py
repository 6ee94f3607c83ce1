"""Which flags go together. Each command gets its spec here, before any file is opened."""

import io
import math
import os
from collections.abc import Sequence

from streamprc._cli.flags import OF_OUTPUT, Flags
from streamprc._cli.parsing import length, spec_of_logs, spec_of_states
from streamprc._errors import InputError, quote
from streamprc._input.calendar import calendar_unit, zone
from streamprc._logs.limits import MAX_PATH_STEPS
from streamprc._logs.paths import cuts
from streamprc._logs.values.labels import boolean, integer
from streamprc._sources.addresses import is_remote
from streamprc._sources.folders import is_pattern
from streamprc._sources.opening import STDIN
from streamprc._spec import Spec, flag_of

_NEEDS = [
    ("score", "threshold"),
    ("fail_if_worse", "baseline"),
    *((name, "labels") for name in ("label_id", "label_time", "in_order")),
    *((name, "time") for name in ("time_format", "since", "until", "label_time")),
    *((name, "port") for name in ("host", "allow_host")),
]
_CLASHES = [
    ("score", "pred", "--score takes the place of --pred. Pass one of them."),
    ("probs", "pred", "--probs takes the place of --pred. Pass one of them."),
    ("probs", "score", "--probs takes the place of --score. Pass one of them."),
    ("in_order", "id", "--in-order takes the place of --id. Pass one of them."),
    ("in_order", "label_id", "--in-order takes the place of --label-id. Pass one of them."),
    ("sampled", "default", "With --sampled a row with no label is unknown. Leave out --default."),
]
_OF_ONE_LABEL = "score", "probs", "against", "pos_label", "reference", "sampled"
_MAY_BE_BLANK = "na", "label_separator", *OF_OUTPUT
_LAST_PORT = 65_535


def report_spec(logs: Sequence[str], flags: Flags) -> Spec:
    spec = _checked(logs, flags, waits=bool(flags.wait))
    for name in () if spec.time else ("window", "every", "wait"):
        if isinstance(duration := getattr(spec, name), str):
            raise InputError(f"{flag_of(name)} {duration} is a duration, so it needs --time.")
    if spec.step and not spec.time:
        raise InputError("--step needs --time.")
    if [*spec.logs, *spec.labels].count(STDIN) > 1:
        raise InputError("Standard input can be read only once. Pass - for one file at most.")
    return spec


def merge_spec(flags: Flags) -> Spec:
    if flags.fail_if_worse and not flags.baseline:
        raise InputError("--fail-if-worse needs --baseline.")
    _check_scoring(spec := spec_of_states(flags), of_sets=None)
    return spec


def watch_spec(logs: Sequence[str], flags: Flags) -> Spec:
    spec = _checked(logs, flags, waits=bool(flags.labels))
    if b"\n\n".decode(spec.encoding, "replace") != "\n\n":
        raise InputError(
            f"--encoding is {quote(spec.encoding)}, but watch needs one in which a line ends in "
            "the usual byte, such as utf-8 or cp1252."
        )
    if not 0 <= (flags.port or 0) <= _LAST_PORT:
        raise InputError(f"--port is {flags.port}. Pass a number from 0 to {_LAST_PORT}.")
    if spec.step and not spec.window:
        raise InputError("--step needs --window, or the monitor's memory would grow for ever.")
    _check_distinct_files(spec, flags.state)
    for name in () if spec.labels else ("wait", "default"):
        if _has(flags, name):
            raise InputError(f"{flag_of(name)} needs --labels.")
    if spec.id and not spec.labels:
        raise InputError("In watch, --id needs --labels. Only report counts each id once without.")
    paths = [*spec.logs, *spec.labels]
    if spec.in_order and (len(paths) > 2 or any(is_pattern(x) or os.path.isdir(x) for x in paths)):
        raise InputError("Many logs have no one order. With --in-order, follow one of each.")
    if spec.labels and spec.until and spec.window:
        raise InputError("With --labels, a --window moves on past --until. Pass one of them.")
    averaged = (x.score for x in spec.floors if x.score != "accuracy")
    if spec.average == "weighted" and not spec.multilabel and (score := next(averaged, None)):
        raise InputError(f"Weighted {score} has no interval for --floor. Pass another --average.")
    return spec


def _checked(logs: Sequence[str], flags: Flags, *, waits: bool) -> Spec:
    _check_together(flags)
    spec = spec_of_logs(logs, flags)
    _check_values(spec)
    _check_scoring(spec, of_sets=spec.multilabel)
    _check_time(spec, waits=waits)
    return spec


def _has(flags: Flags, name: str) -> bool:
    return getattr(flags, name) is not None and getattr(flags, name) is not False


def _check_together(flags: Flags) -> None:
    for name, value in vars(flags).items():
        texts = value if isinstance(value, list | tuple) else [value]
        if name not in _MAY_BE_BLANK and any(isinstance(x, str) and not x.strip() for x in texts):
            raise InputError(f"{flag_of(name)} is empty. Give it a value, or leave it out.")
    for given, needed in _NEEDS:
        if _has(flags, given) and not _has(flags, needed):
            raise InputError(f"{flag_of(given)} needs {flag_of(needed)}.")
    if flags.threshold is not None and not (flags.score or flags.probs):
        raise InputError("--threshold needs --score or --probs.")
    if flags.labels and not (flags.id or flags.in_order):
        raise InputError("--labels needs --id, or --in-order to match rows by position.")
    for one, other, refusal in _CLASHES:
        if _has(flags, one) and _has(flags, other):
            raise InputError(refusal)
    for name in _OF_ONE_LABEL if flags.multilabel or _has(flags, "label_separator") else ():
        if _has(flags, name):
            raise InputError(f"{flag_of(name)} is for rows of one label, and not for --multilabel.")


def _check_values(spec: Spec) -> None:
    for path in spec.layout.flags() | spec.labels_layout.flags():
        if len(cuts(path)) > MAX_PATH_STEPS:
            raise InputError(
                f"{quote(path)} is past the limit of {MAX_PATH_STEPS} steps in a path."
            )
    if spec.threshold is not None and not math.isfinite(spec.threshold):
        raise InputError(f"--threshold is {spec.threshold}. Pass a finite number.")
    if spec.decimal not in (None, ".", ","):
        raise InputError(f"--decimal is {quote(spec.decimal)}. Pass a comma or a point.")
    if spec.label_separator == "":
        raise InputError("--label-separator is empty. Pass what joins labels, such as '|'.")
    if spec.score and spec.default and not spec.pos_label and not _is_two_valued(spec.default):
        raise InputError(
            f"--default is {quote(spec.default)}, so it is not clear which class the scores are "
            "for. Pass --pos-label."
        )
    for name in "pos_label", "default":
        if (label := getattr(spec, name)) in spec.ignore:
            raise InputError(f"{flag_of(name)} and --ignore are both {quote(label)}.")
    if len(set(spec.factors)) < len(spec.factors):
        twice = max(spec.factors, key=spec.factors.count)
        raise InputError(f"{quote(twice)} is named twice by --by and --explain. Name it once.")
    cut = [column for column, _ in spec.bins]
    for column in cut:
        if column not in spec.factors or cut.count(column) > 1:
            raise InputError(
                f"--bins cuts {quote(column)}. Pass it once, for a column of --by or --explain."
            )
    if spec.label_id and len(spec.label_id) != len(spec.id):
        raise InputError("Pass one --label-id for each --id, in the same order.")
    try:
        io.TextIOWrapper(io.BytesIO(), spec.encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding is {quote(spec.encoding)}. Pass a text encoding, such as cp1252 or utf-16."
        ) from None


def _check_scoring(spec: Spec, *, of_sets: bool | None) -> None:
    if {type(spec.every), type(spec.window)} == {int, str}:
        raise InputError("--every and --window must both be durations, or both numbers of rows.")
    known = ["binary"] * (not of_sets) + ["macro", "micro", "weighted"]
    known += ["samples"] * (of_sets is not False)
    if spec.average not in (None, *known):
        raise InputError(f"--average is {quote(spec.average)}. Pass one of: {', '.join(known)}.")
    zone(spec.tz, "--tz")


def _check_time(spec: Spec, *, waits: bool) -> None:
    if spec.tz and not (spec.time or calendar_unit(spec.every)):
        raise InputError("--tz needs --time.")
    if spec.step and isinstance(spec.window, int):
        raise InputError("--step is for a time window, but --window counts rows.")
    if isinstance(length(spec.step, "--step"), int):
        raise InputError(f"--step is {quote(spec.step)}. Pass a duration, such as 1m.")
    for flag, rows in ("--window", spec.window), ("--every", spec.every):
        if (spec.wait_micros or waits) and isinstance(rows, int):
            raise InputError(
                f"{flag} {rows} counts rows as their labels come, so it would count only the "
                "quickest labels. With a wait, pass a duration, such as 7d."
            )
    since, until = spec.period
    if since >= until:
        raise InputError(f"--since {spec.since} is not before --until {spec.until}.")


def _check_distinct_files(spec: Spec, state: str | None) -> None:
    if state and is_remote(state):
        raise InputError(f"--state is {state}, which cannot be locked. Pass a local file.")
    if state and os.path.isdir(state):
        raise InputError(f"--state is {quote(state)}, a directory. Pass a file.")
    named: dict[str, str] = {}
    given = {"LOG": spec.logs, "--labels": spec.labels, "--state": [state] if state else []}
    for flag, paths in given.items():
        for path in paths:
            if other := named.get(real := os.path.realpath(path)):
                raise InputError(f"{other} and {flag} are both {path}. Give each its own file.")
            named[real] = flag


def _is_two_valued(label: str) -> bool:
    """Whether it is of a pair, such as 0 and 1, whose positive class needs no naming."""
    return integer(label) in (-1, 0, 1) or boolean(label) is not None
