"""Segments that have predictions but no final label, such as a new version of a model."""

from collections.abc import Iterator, Sequence

from streamprc._counts.explaining import named_parts
from streamprc._counts.keys import OVERFLOW, Key
from streamprc._scores.phrases import where_text
from streamprc._summary.estimates import Estimates
from streamprc._summary.predictions import Predictions
from streamprc._summary.scored import Scored
from streamprc._summary.wording import counted, score_text, share_text

_FEWEST_ROWS = 50
_LEAST_SHARE = 0.01
_MOST_NAMED = 3
_CLEAR_SHIFT = 0.1


def unlabelled_segments(
    final: Scored, predictions: Predictions, estimates: Estimates | None
) -> list[Key]:
    """The largest first. There are none unless other segments do have labels."""
    known = {line.name for line in final.segments if line.n}
    known |= estimates.keys_with_a_reference if estimates else set()
    if not known or not predictions.has_segments or OVERFLOW in known:
        return []
    rows, least = predictions.rows, max(_FEWEST_ROWS, _LEAST_SHARE * predictions.n)
    found = [key for key in rows if key not in known and key is not OVERFLOW and rows[key] >= least]
    return sorted(found, key=lambda key: -rows[key])


def segment_text(names: Sequence[str], key: Key) -> str:
    names, (parts,) = named_parts(names, [key])
    return where_text(dict(zip(names, parts, strict=True)))


def notes_on_unlabelled(
    keys: Sequence[Key],
    names: Sequence[str],
    final: Scored,
    predictions: Predictions,
    estimates: Estimates | None,
) -> Iterator[str]:
    estimated = {x.line.name: x for x in estimates.segments} if estimates else {}
    lack = "settled label" if final.kind == "settled" else "label"
    for key in keys[:_MOST_NAMED]:
        note = (
            f"The segment {segment_text(names, key)} has no {lack} yet, on "
            f"{counted(predictions.rows[key], 'row')}."
        )
        if not (estimates and (own := estimated.get(key))):
            hint = "To estimate its scores, pass --reference with a labelled log of its rows."
            yield f"{note} {hint}"
            continue
        precision, recall = (score_text(own.line.value(x), 2) for x in ("precision", "recall"))
        note += f" Its precision is estimated at {precision} and its recall at {recall}, "
        note += f"but only if its scores mean what the others' did in {estimates.reference_name}."
        if own.shift >= _CLEAR_SHIFT:
            note += f" They may not, for they differ by {own.shift:.2f} on a scale of 0 to 1."
        yield f"{note} If it is a new model, pass --reference with a labelled log of its own."
    if more := keys[_MOST_NAMED:]:
        yield f"There is no {lack} yet in {counted(len(more), 'more segment')}."


def blending_text(keys: Sequence[Key], names: Sequence[str], estimates: Estimates) -> str:
    """How much of the total's estimate rests on the labels of other segments."""
    blended = [x.line for x in estimates.segments if x.line.name in keys and x.line.n]
    if not (blended and estimates.total):
        return ""
    share = share_text(sum(line.n for line in blended) / estimates.total.line.n)
    who = segment_text(names, blended[0].name) if len(blended) == 1 else f"{len(blended)} segments"
    return f" Of these rows, {share} are in {who}, for which it borrows the labels of the others."
