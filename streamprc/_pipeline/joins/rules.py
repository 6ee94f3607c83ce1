"""The rules of the join, on columns: which predictions count, and which label each one gets.

They are functions of all that is known about some ids. `report` applies them once to each id,
and `watch` again whenever it learns more. Both kinds of table are in the order of arrival.

Both have the `group` of their id, from `ids.grouped`.

Predictions have a `time`, and with --by a `segment`. In `watch` they have `closed` too:
the `arrival` of the first label that came after they settled, or FOREVER while they wait.

Labels have a `truth`, a `feed`, and with --label-time a `time`. In `watch` they have a rising
`arrival` too, and `seen`: the time that the predictions had reached when they came.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamprc._input.times import MICROS
from streamprc._logs.rows import Mask
from streamprc._logs.values.labels import integer
from streamprc._monitor.join.stats import JoinStats
from streamprc._pipeline.joins.tables import Column, Integers, Table, integers


@dataclass(frozen=True)
class JoinRules:
    wait: int = 0  # microseconds, or 0 if no prediction ever settles
    has_labels: bool = False
    in_order: bool = False
    has_times: bool = False
    has_label_times: bool = False
    has_ids: bool = False


def first_deliveries(predictions: Table) -> Mask:
    """An id counts once in each segment. The first prediction stands."""
    keys = integers(predictions, "group")
    if _are_distinct(keys):
        return np.ones(len(keys), bool)
    if "segment" in predictions.column_names:
        keys = keys * len(keys) + _codes(predictions["segment"])
    is_first = np.zeros(len(keys), bool)
    is_first[np.unique(keys, return_index=True)[1]] = True
    return is_first


def news(labels: Table, known: int = 0) -> Mask:
    """Which labels say something that their feed had not. The first `known` are old already."""
    is_news = np.arange(len(labels)) >= known
    if not len(shared := _sharing_an_id(labels)):
        return is_news
    some = labels.take(shared)
    subjects = np.stack([_times(some), integers(some, "feed"), integers(some, "group")])
    order = np.lexsort(subjects)
    subjects, rows, truths = subjects[:, order], shared[order], _meanings(some)[order]
    starts = np.append(True, (subjects[:, 1:] != subjects[:, :-1]).any(axis=0))
    is_news[rows[1:][~starts[1:] & (truths[1:] == truths[:-1])]] = False
    # An export that holds a label and its correction changes nothing when it is read again.
    subject = np.cumsum(starts) - 1
    before, after = np.full((2, subject[-1] + 1), -1)
    before[subject[rows < known]] = truths[rows < known]
    after[subject] = truths
    is_news[rows[(before == after)[subject]]] = False
    return is_news


def contradiction(labels: Table) -> tuple[int, int] | None:
    """The first label that differs from an earlier one of its id, after that earlier one."""
    if not len(shared := _sharing_an_id(labels)):
        return None
    some = labels.take(shared)
    truths, groups = _meanings(some), integers(some, "group")
    first = _first_of_each(groups, int(groups.max()) + 1)[groups]
    differing = np.flatnonzero(truths != truths[first])
    return (int(shared[first[differing[0]]]), int(shared[differing[0]])) if len(differing) else None


def standing(predictions: Table, labels: Table, wait: int) -> Integers:
    """For each prediction, the newest label that came within its wait; or -1."""
    own, theirs = integers(predictions, "group"), integers(labels, "group")
    size = _group_count(own, theirs)
    if _are_distinct(theirs):
        only = _first_of_each(theirs, size)[own]
        prediction = np.flatnonzero(only >= 0)
        label = only[prediction]
    else:
        counts = np.bincount(theirs, minlength=size)
        prediction = np.repeat(np.arange(len(own)), counts[own])
        positions = ranges((np.cumsum(counts) - counts)[own], counts[own])
        label = np.lexsort((_times(labels), theirs))[positions]
    in_time = ~_are_late(predictions, prediction, labels, label, wait)
    result = np.full(len(own), -1)
    result[prediction[in_time]] = label[in_time]  # Of several, the last is kept.
    return result


def fate_of_labels(predictions: Table, labels: Table, wait: int) -> JoinStats:
    """Each label is counted once, as it bears on the first prediction of its id."""
    own, theirs = integers(predictions, "group"), integers(labels, "group")
    first = _first_of_each(own, _group_count(own, theirs))[theirs]
    label = np.flatnonzero(first >= 0)
    is_late = _are_late(predictions, first[label], labels, label, wait)
    stats = JoinStats(unclaimed=int(np.count_nonzero(np.bincount(theirs[first < 0]))))
    if len(late := label[is_late]):
        names = {"time", "seen"} & set(labels.column_names)
        came = np.maximum.reduce([integers(labels, name)[late] for name in names])
        delay = int((came - integers(predictions, "time")[first[late]]).max())
        stats.late = stats.orphaned = len(late)
        stats.longest_delay = max(delay, wait) / MICROS
    if not _are_distinct(theirs[label[~is_late]]):
        stats.corrected, stats.duplicates = _revisions(labels.take(label[~is_late]))
    return stats


def _are_late(
    predictions: Table, prediction: Integers, labels: Table, label: Integers, wait: int
) -> Mask:
    """Of each pair of these indices."""
    is_late = np.zeros(len(label), bool)
    if wait and "time" in labels.column_names:
        delays = integers(labels, "time")[label] - integers(predictions, "time")[prediction]
        is_late |= delays >= wait
    if "closed" in predictions.column_names:
        is_late |= integers(labels, "arrival")[label] >= integers(predictions, "closed")[prediction]
    return is_late


def _revisions(labels: Table) -> tuple[int, int]:
    """Of the labels after the first of an id: how many changed its truth, and how many did not."""
    groups = integers(labels, "group")
    by_time = np.lexsort((_times(labels), groups))
    ranks = np.argsort(by_time)[np.argsort(groups, kind="stable")]
    stands = by_time[np.maximum.accumulate(ranks)]  # after each label, id by id
    truths, is_further = _meanings(labels)[stands], np.diff(groups[stands]) == 0
    corrected = int(np.count_nonzero(is_further & (np.diff(truths) != 0)))
    return corrected, int(np.count_nonzero(is_further)) - corrected


def differ(labels: Table, one: Integers, other: Integers) -> Mask:
    """Whether the labels at these two indices have different truths."""
    truths = _meanings(labels)
    result: Mask = truths[one] != truths[other]
    return result


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The integers of each of these ranges, one range after another."""
    ends = np.cumsum(lengths)
    result: Integers = np.repeat(starts - (ends - lengths), lengths) + np.arange(lengths.sum())
    return result


def _meanings(labels: Table) -> Integers:
    """A code for each truth, in which the spellings of an integer are one."""
    coded = labels["truth"].combine_chunks().dictionary_encode()
    codes: dict[int | str, int] = {}
    plain = [text if (n := integer(text)) is None else n for text in coded.dictionary.to_pylist()]
    by_text = np.array([codes.setdefault(value, len(codes)) for value in plain], np.int64)
    result: Integers = by_text[coded.indices.to_numpy()]
    return result


def _codes(texts: Column) -> Integers:
    chunks = texts.dictionary_encode(null_encoding="encode").chunks
    return np.concatenate([np.zeros(0, np.int64), *(x.indices.to_numpy() for x in chunks)])


def _times(labels: Table) -> Integers:
    has_times = "time" in labels.column_names
    return integers(labels, "time") if has_times else np.zeros(len(labels), np.int64)


def _group_count(*groups: Integers) -> int:
    return max(int(some.max(initial=-1)) for some in groups) + 1


def _are_distinct(groups: Integers) -> bool:
    is_present = np.zeros(_group_count(groups), bool)
    is_present[groups] = True
    return int(np.count_nonzero(is_present)) == len(groups)


def _sharing_an_id(labels: Table) -> NDArray[np.intp]:
    if _are_distinct(groups := integers(labels, "group")):
        return np.zeros(0, np.intp)
    return np.flatnonzero(np.bincount(groups)[groups] > 1)


def _first_of_each(groups: Integers, size: int) -> Integers:
    """The index at which each group is first found; or -1."""
    first = np.full(size, -1)
    first[groups[::-1]] = np.arange(len(groups))[::-1]
    return first
