"""Warnings about what is counted as written, but may not mean what it seems to."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from streamprc._counts.keys import Key, key_order
from streamprc._errors import quote
from streamprc._logs.values.labels import GAPS, integer, is_fraction
from streamprc._scores.curves import Bins
from streamprc._scores.evaluations.pairs import PairEvaluation
from streamprc._summary.scored import Scored
from streamprc._summary.snapshot import Snapshot
from streamprc._summary.thresholds import Tradeoff
from streamprc._summary.wording import counted

_MOST_EXAMPLES = 3
_MOST_POOLED = 10
_PADDING = "-100", "<pad>", "[pad]"
_TOLERATED_BINNING = 0.005
# Items in brackets, but not a word such as [UNK] or an interval such as (0, 5].
_LIST = re.compile(r"""(?s)(?=.(?:.$|[-0-9'"]|.*,))(?:\[.*\]|\(.*\)|\{.*\})""")


def doubts(snapshot: Snapshot, scored: Scored) -> Iterator[str]:
    tradeoff, keys = scored.tradeoff, scored.segmented.keys() if scored.segmented else []
    labels = scored.classes or list(scored.evaluation.classes)
    texts = [x for x in labels if isinstance(x, str)]
    yield from _of_spellings("labels", texts)
    yield from _of_spellings("segments", sorted(keys, key=key_order))
    if (
        snapshot.spec.truth
        and not snapshot.spec.na
        and (gaps := [text for text in texts if text in GAPS])
    ):
        gap = quote(gaps[0])
        yield f"{gap} is counted as a class. If it means no value, pass --na {gap}."
    if {"y_true", "y_pred"} & {*texts}:
        yield "A header seems to be counted as a row. If so, leave out --no-header."
    if fractions := list(filter(is_fraction, texts)):
        yield f"Labels such as {quote(fractions[0])} look like scores, but are counted as classes."
    yield from _of_sets(texts, scored.pairs is None)
    if scored.pairs:
        yield from _of_pairs(scored.pairs, snapshot.spec.ignore, scored=tradeoff is not None)
        yield from _of_strays(scored.pairs, texts)
    elif len(labels) == 2 and {*labels} == {0, 1}:
        yield "The only labels are 0 and 1. If the lists are indicators, list labels instead."
    if scored.challenge and (abstained := scored.challenge.abstentions):
        yield (
            f"{counted(abstained, 'row')} had no prediction from the challenger: each is a miss. "
            "Compare the models on a log of the rows that both saw."
        )
    if negatives := snapshot.pooled_as_negative:
        named = ", ".join(map(quote, negatives[:_MOST_POOLED]))
        more = f" and {len(negatives) - _MOST_POOLED:,} more" * (len(negatives) > _MOST_POOLED)
        yield f"A score tells one class from the rest, so these are all negative: {named}{more}."
    if scored.probabilities and scored.probabilities.problem:
        yield scored.probabilities.problem
    if tradeoff is not None:
        yield from _of_bins(tradeoff.evaluation.bins)
        if _is_inverted(tradeoff):
            area = tradeoff.areas["roc_auc"]
            yield (
                f"ROC AUC is {area:.2f}, clearly worse than chance, so the score may be for the "
                f"other class. Reversed, it would be {1 - area:.2f}. Check its column and "
                "--pos-label."
            )


def _is_inverted(tradeoff: Tradeoff) -> bool:
    """By three standard errors of the area of scores that tell nothing."""
    negatives, positives = (float(x.sum()) for x in tradeoff.evaluation.bins.sums[:2])
    rarer = tradeoff.evaluation.n * min(negatives, positives) / (negatives + positives or 1)
    return rarer > 0 and tradeoff.areas["roc_auc"] < 0.5 - 3 / math.sqrt(6 * rarer)


def _of_sets(texts: list[str], are_sets: bool) -> Iterator[str]:
    if not are_sets and (lists := list(filter(_LIST.fullmatch, texts))):
        yield (
            f"Labels such as {quote(lists[0])} look like lists, but each is counted as one "
            "class. For several labels a row, pass --multilabel."
        )
        return
    for mark in "|;,":
        joined = [text for text in texts if mark in text]
        parts = Counter(x.strip() for text in joined for x in set(text.split(mark)))
        if any(count > 1 or part in texts for part, count in parts.items()) or (
            are_sets and joined
        ):
            yield (
                f"Labels such as {quote(joined[0])} are each counted as one class. If {mark!r} "
                f"joins several, pass --label-separator {mark!r}."
            )
            return


def _of_strays(evaluation: PairEvaluation, texts: list[str]) -> Iterator[str]:
    predicted = {label for _, label in evaluation.pairs}
    for label in evaluation.classes:
        is_padding = str(label).casefold() in _PADDING or (label == -1 and 0 in evaluation.classes)
        if is_padding and label not in predicted:
            yield f"{quote(label)} is counted as a class. If it is padding, pass --ignore {label}."
    words = [text for text in texts if integer(text) is None and text in evaluation.classes]
    if words and len(texts) - len(words) == 2 and integer(str(evaluation.rules.pos_label)) == 1:
        yield (
            f"Among labels of 0 and 1, {quote(words[0])} is counted as not 1. If it means no "
            "value, pass --na; if it is a class of its own, pass --average macro."
        )


def _of_bins(bins: Bins) -> Iterator[str]:
    """Only a curve that was saved on a fixed grid can be this coarse."""
    area, precision = bins.binning_error("roc_auc"), bins.binning_error("average_precision")
    if max(area, precision) > _TOLERATED_BINNING:
        yield (
            "Some of these scores were counted in bins, so ROC AUC is known only to within "
            f"{area:.3f}, and average precision to within {precision:.3f}. For exact areas, count "
            "them again with a ScoreCurve that has no digits, or with report."
        )


def _of_spellings(what: str, values: Iterable[Key]) -> Iterator[str]:
    groups = defaultdict(list)
    for value in values:
        groups[tuple(map(_gist, value if isinstance(value, tuple) else [value]))].append(value)
    for alike in [group for group in groups.values() if len(group) > 1][:_MOST_EXAMPLES]:
        how = "case" if len({repr(value).casefold() for value in alike}) == 1 else "spelling"
        named = " and ".join(map(quote, alike[:_MOST_EXAMPLES]))
        yield f"The {what} {named} differ only in {how}, and are counted apart."


def _gist(value: object) -> object:
    """What is left without case, letters' width, a last full stop, or a number's spelling."""
    if not isinstance(value, str):
        return value
    text = unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
    return text if (number := integer(text)) is None else number


def _of_pairs(evaluation: PairEvaluation, ignored: Sequence[str], *, scored: bool) -> Iterator[str]:
    pairs = evaluation.pairs
    truths = {truth for truth, _ in pairs}
    predictions = {predicted for _, predicted in pairs} - {None}
    if abstained := evaluation.abstentions:
        lacked = "score" if scored else "prediction" + ", or an ignored one" * bool(ignored)
        areas = ", but is left out of average precision and ROC AUC" * scored
        yield (
            f"{counted(abstained, 'row')} had no {lacked}: "
            f"each is a miss for its true class{areas}."
        )
    positive = evaluation.rules.pos_label
    if positive is not None and positive not in truths and len(truths) > 1:
        yield f"No row's truth is {quote(positive)}. Those present are {quote(sorted(truths))}."
    elif len(truths) > 1 and len(predictions) > 1 and truths.isdisjoint(predictions):
        yield "No predicted label is ever a true one. Check that the columns spell them alike."
    elif len(truths) == 2 and len(predictions) <= 2 and len(truths | predictions) == 3:
        yield (
            f"{quote(min(truths - predictions))} is only ever true, and "
            f"{quote(*predictions - truths)} only predicted. If they are one class, spell them "
            "alike."
        )
