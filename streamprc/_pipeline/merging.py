"""`merge`: stored states in place of sources, as a snapshot of what was asked of them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from streamprc._counts.core import Core
from streamprc._counts.probabilities.codec import ProbabilityCodec
from streamprc._counts.state import State
from streamprc._counts.transforms import champion, narrowed, pooled, relabelled
from streamprc._errors import InputError, WindowError, quote
from streamprc._input.calendar import calendar_unit
from streamprc._input.durations import duration, duration_text
from streamprc._input.labels import Label
from streamprc._logs.values.labels import integer
from streamprc._pipeline.adding import added_up
from streamprc._pipeline.reference import read_reference, zero_and_one
from streamprc._pipeline.reporting import as_predictions, read_baseline
from streamprc._pipeline.saved import is_state
from streamprc._sources.opening import title
from streamprc._spec import Length, Spec
from streamprc._summary.snapshot import Accumulators, LabelledCounts, Snapshot
from streamprc._windows.extent import Extent

_USUAL_THRESHOLD = 0.5
# What may be asked of a state, in place of what it was saved with.
_ASKED = ("average", "pos_label", "tz", "window", "every", "reference", "sampled", "fail_if_worse")


def merge(paths: Sequence[str], asked: Spec) -> tuple[Snapshot, Snapshot]:
    """The sum as it is to be shown, and as it is to be saved."""
    whole = added_up(paths)
    if asked.reference and not is_state(asked.reference):
        raise InputError(
            f"--reference is {asked.reference}, but merge takes only a saved ScoreCurve for one."
        )
    if asked.pos_label == whole.spec.pos_label:
        asked = replace(asked, pos_label=None)
    changed = {name: x for name, x in vars(asked).items() if x and name in _ASKED}
    spec, states, notes = replace(whole.spec, **changed), whole.states, list(whole.notes)
    if states.labelled.counts.settings.codec.holds_scores:
        threshold = _USUAL_THRESHOLD if asked.threshold is None else asked.threshold
        spec = replace(spec, threshold=threshold)
        notes.append(f"A score of {threshold} or more predicts 1, the positive class.")
        states = _with_estimates(states, spec)
    elif asked.threshold is not None:
        raise InputError("--threshold is for the state of a ScoreCurve, which this is not.")
    elif states.scores is None and (asked.reference or asked.sampled):
        raise InputError("An estimate is for the state of a ScoreCurve, which this is not.")
    states = replace(
        states,
        labelled=_as_asked(states.labelled, spec, asked),
        settled=states.settled and _as_asked(states.settled, spec, asked),
        predicted=None if asked.window else states.predicted,
    )
    if asked.every or asked.window:  # A monitor's steps of scores were cut to its own flags.
        states = replace(
            states, scores_series=None if whole.states.scores else states.scores_series
        )
    if whole.states.labelled.probabilities and not states.labelled.probabilities:
        notes.append(
            "The losses and areas are left out, since this state has them only for the --window "
            "and --pos-label that it was saved with."
        )
    states = _with_history(states, whole, spec, asked)
    codec = states.labelled.counts.settings.codec
    if spec.average == "samples" and codec.name != "SetConfusion":
        raise InputError("--average samples is for the state of a SetConfusion, which this is not.")
    shown = replace(
        whole,
        spec=spec,
        states=states,
        classes=sorted(states.labelled.counts.classes()) if _is_curve(whole) else whole.classes,
        title=title(paths),
        notes=notes,
        reference=read_reference(asked),
        baseline=read_baseline(replace(spec, baseline=asked.baseline)),
    )
    return shown, whole


def _is_curve(snapshot: Snapshot) -> bool:
    return snapshot.states.labelled.counts.settings.codec.holds_scores


def _in_window(state: State, window: Length | None) -> State:
    return state if window is None else Core.of(narrowed(state, window)).state()


def _with_estimates(states: Accumulators[State], spec: Spec) -> Accumulators[State]:
    """Of the library's curves: the newest rows, and any settled ones for a reference."""
    if not (spec.reference or spec.sampled or states.settled):
        return states
    scores, settled = zero_and_one(states.labelled.counts), states.settled
    return replace(
        states,
        scores=_in_window(scores, spec.window),
        scores_series=pooled(scores) if spec.every else None,
        reference=zero_and_one(settled.counts) if settled and not spec.sampled else None,
    )


def _as_asked(group: LabelledCounts[State], spec: Spec, asked: Spec) -> LabelledCounts[State]:
    """A window or a series that was not saved is cut from the panes or rows of the counts."""
    if asked.window or asked.pos_label:  # The command's own curves were cut to its flags.
        group = replace(group, curve=None, challenger_curve=None, probabilities=None)
    counts = _with_positive(group.counts, asked.pos_label)
    if counts.settings.codec.holds_scores:
        group = replace(group, curve=pooled(_in_window(counts, asked.window)))
    elif isinstance(counts.settings.codec, ProbabilityCodec):
        group = replace(group, probabilities=pooled(_in_window(counts, asked.window)))
    counts = as_predictions(counts, spec)
    if not (asked.every or asked.window):
        series, last_step, total = (
            x and _with_positive(x, asked.pos_label)
            for x in (group.series, group.last_step, group.total)
        )
        return replace(group, counts=counts, total=total, series=series, last_step=last_step)
    _require_detail(counts.settings.extent, asked.every, asked.window)
    if asked.window:
        group = replace(group, total=None, by_factor=None)
    series = pooled(champion(counts)) if asked.every else None
    return replace(group, counts=_in_window(counts, asked.window), series=series, last_step=None)


def _with_history(
    states: Accumulators[State], whole: Snapshot, spec: Spec, asked: Spec
) -> Accumulators[State]:
    """Any counts in panes can serve as one."""
    history = states.history
    if history is None and whole.spec.truth is None and whole.final.counts.settings.extent.step:
        history = as_predictions(_with_positive(whole.final.counts, asked.pos_label), spec)
        return replace(states, history=history, traffic=states.traffic or history)
    return states


def _require_detail(extent: Extent, every: Length | None, window: Length | None) -> None:
    """The library refuses these too, but names its own arguments and not the flags."""
    asked = {flag: x for flag, x in (("--every", every), ("--window", window)) if x is not None}
    if unit := calendar_unit(every):
        if not extent.step or extent.by_row:
            raise InputError(
                f"This state has no panes of time, so it cannot answer --every {unit}. Save it "
                f"with: report LOG --time COL --every {unit} --save STATE."
            )
        del asked["--every"]
    with suppress(WindowError):
        lengths = [extent.measure(length, flag) for flag, length in asked.items()]
        if not asked or not extent.length or lengths[-1] <= extent.length:
            return
    if durations := [duration(x, flag) for flag, x in asked.items() if isinstance(x, str)]:
        remedy = f"--time COL --every {duration_text(math.gcd(*durations))}"
    else:
        remedy = f"--window {window or every} (or more rows)"
    held = " ".join(f"--{name} {x}" for name, x in extent.arguments().items() if x)
    raise InputError(
        f"This state {f'was counted with {held}' if held else 'holds only totals'}, so it cannot "
        f"answer {' '.join(f'{flag} {x}' for flag, x in asked.items())} exactly. "
        f"Save it with: report LOG {remedy} --save STATE."
    )


def _with_positive(state: State, text: str | None) -> State:
    codec = state.settings.codec
    if text is None:
        return state
    if "pos_label" not in codec.arguments():
        raise InputError(f"--pos-label has no meaning for the state of a {codec.name}.")
    known = [
        k for k in (*sorted(codec.labels or state.classes()), codec.pos_label) if k is not None
    ]
    number = integer(text)
    positive: Label = text
    if not any(isinstance(k, str) for k in known):
        if number is None and known:
            raise InputError(f"--pos-label is {text!r}, but the labels are integers.")
        positive = text if number is None else number
    elif number is not None and text not in known:
        positive = next((k for k in known if integer(str(k)) == number), text)
    if codec.holds_scores and codec.pos_label not in (None, positive):
        raise InputError(
            f"--pos-label is {text!r}, but this state's scores are for {quote(codec.pos_label)}. "
            "Leave it out."
        )
    replace(codec, pos_label=positive).check(positive, "--pos-label")
    return relabelled(state, {}, positive)
