"""An accumulator's contents, detached: what is merged, compared and stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from streamprc._counts.keys import Key, Names, bare
from streamprc._counts.settings import Settings
from streamprc._input.labels import Label
from streamprc._kernel.entries import EMPTY, FOREVER, NEVER, Entries, Ints, concatenate
from streamprc._windows.timekeeper import Moment

ALL_PANES = NEVER, FOREVER


class Provenance(NamedTuple):
    """What detached rows remember for their intervals' sake. Only `provisional` is stored."""

    order: "State | None" = None  # rows from which bursts are measured, as `order.py` describes
    is_around: bool = False  # whether those reach beyond the rows themselves
    provisional: tuple[int, int] | None = None  # the first and last pane that waited for labels

    def __or__(self, other: "Provenance") -> "Provenance":
        """Of the two merged. The order that has more rows speaks for both."""
        spans = [x.provisional for x in (self, other) if x.provisional]
        span = (min(x[0] for x in spans), max(x[1] for x in spans)) if spans else None
        if self.order and other.order:
            return max(self, other, key=Provenance._rows)._replace(provisional=span)
        return (self if self.order else other)._replace(provisional=span)

    def _rows(self) -> int:
        parts = self.order.parts.values() if self.order else ()
        return sum(int(entries.counts().sum()) for entries in parts)


class State(NamedTuple):
    """`labels[i]` is the label of id `i` in the cells. It may list one twice, or one unused.

    `parts` has the entries of each segment; without segments, of the one key None. The overflow
    may hold more rows of the keys in `unsure`, so those are shown as a part of it.
    """

    settings: Settings
    labels: Sequence[Label | None]
    moment: Moment
    parts: Mapping[Key, Entries]
    unsure: frozenset[Key] = frozenset()
    provenance: Provenance = Provenance()

    @classmethod
    def of_sums(cls, settings: Settings, labels: Sequence[Label | None], sums: Entries) -> "State":
        """Of an accumulator with no window and no segments."""
        return cls(settings.of_snapshot(), labels, Moment(), {None: sums})

    def emptied(self, now: int = NEVER) -> "State":
        return State(self.settings, [None], Moment(now), {None: EMPTY})

    def rewound(self, now: int) -> "State":
        """With *now* moved back. Panes that would lie ahead of it move too, and keep their age."""
        step, moment = self.settings.extent.step, self.moment
        if moment.now <= now:
            return self
        last, shift = now // step, moment.now // step - now // step
        parts = {
            key: replace(e, t=np.where(e.times() > last, e.times() - shift, e.times()))
            for key, e in self.parts.items()
        }
        latest = moment.latest - shift * step * (moment.latest // step > last)
        span = self.provenance.provisional
        if span and span != ALL_PANES and span[1] > last:
            span = span[0] - shift, last
        return self._replace(
            moment=moment._replace(now=now, latest=min(latest, now)),
            parts=parts,
            provenance=self.provenance._replace(provisional=span),
        )

    def keyed_for(self, names: Names | None) -> "State":
        """With the keys that those names call for. Under one name, no key is a tuple."""
        if not names or len(names) > 1 or tuple not in map(type, self.parts):
            return self
        pieces: dict[Key, list[Entries]] = defaultdict(list)
        for key, entries in self.parts.items():
            pieces[bare(key)].append(entries)
        order = self.provenance.order
        return self._replace(
            parts={key: x[0] if len(x) == 1 else concatenate(x) for key, x in pieces.items()},
            unsure=frozenset(map(bare, self.unsure)),
            provenance=self.provenance._replace(order=order and order.keyed_for(names)),
        )

    def adopted_by(self, settings: Settings) -> "State":
        """As an accumulator holds it whose settings fit these, such as a curve of another grid."""
        mine = self.settings.codec
        theirs = mine.like(settings.codec)
        if mine == theirs:
            return self
        parts = {key: theirs.adopted(entries, mine) for key, entries in self.parts.items()}
        order = self.provenance.order
        return self._replace(
            settings=replace(self.settings, codec=theirs),
            parts=parts,
            provenance=self.provenance._replace(order=order and order.adopted_by(settings)),
        )

    def from_pane(self, first: int) -> "State":
        panes = np.concatenate([EMPTY.cell, *(e.times() for e in self.parts.values())])
        if panes.min(initial=first) >= first:
            return self
        return self._replace(parts={k: e.take(e.times() >= first) for k, e in self.parts.items()})

    def _cells(self) -> Ints:
        """Of all the parts. NumPy takes as long to start on a small part as to finish it."""
        cells = [entries.cell for entries in self.parts.values()]
        return cells[0] if len(cells) == 1 else np.concatenate([EMPTY.cell, *cells])

    def used_ids(self) -> list[int]:
        used = np.zeros(len(self.labels), bool)
        used[self.settings.codec.ids(self._cells())] = True
        ids: list[int] = used.nonzero()[0].tolist()
        return ids

    def classes(self) -> set[Label]:
        return {item for id_ in self.used_ids() if (item := self.labels[id_]) is not None}

    def renumbered(self, old: list[int], new: list[int]) -> dict[Key, Entries]:
        if old == new:
            return dict(self.parts)
        new_ids = np.zeros(len(self.labels), np.int64)
        new_ids[old] = new
        cells = self.settings.codec.relabel(self._cells(), new_ids)
        spans = pairwise(accumulate(map(len, self.parts.values()), initial=0))
        return {
            key: entries.with_cells(cells[start:stop])
            for (key, entries), (start, stop) in zip(self.parts.items(), spans, strict=True)
        }

    def canonical(self) -> "State":
        """The one form of this state, whatever order its labels and cells were first seen in.

        It lists the labels in use, sorted, after None.
        """
        old = self.used_ids()
        used = [self.labels[id_] for id_ in old]
        labels: list[Label | None] = [None, *sorted({item for item in used if item is not None})]
        ranks = {item: rank for rank, item in enumerate(labels)}
        parts = self.renumbered(old, [ranks[item] for item in used])
        order = _order_within_rows if self.settings.extent.rows else _order_by_pane
        return self._replace(labels=labels, parts={key: order(e) for key, e in parts.items()})

    def same_rows(self, other: "State") -> bool:
        """Whether the span and the rows are the same. Both states must be canonical."""
        step = self.settings.extent.step
        return (
            (not step or self.moment.now // step == other.moment.now // step)
            and self.labels == other.labels
            and self.parts.keys() == other.parts.keys()
            and self.unsure == other.unsure
            and all(_same(entries, other.parts[key]) for key, entries in self.parts.items())
        )


def _order_by_pane(entries: Entries) -> Entries:
    scores = () if entries.score is None else (entries.score,)
    return entries.take(np.lexsort((*scores, entries.cell, entries.times())))


def _order_within_rows(entries: Entries) -> Entries:
    heads: Ints = ~entries.cell & 1
    if heads.all():
        return entries
    return entries.take(np.lexsort((entries.cell, heads, heads.cumsum() - heads)))


def _same(a: Entries, b: Entries) -> bool:
    return (
        np.array_equal(a.cell, b.cell)
        and np.array_equal(a.scores(), b.scores())
        and np.array_equal(a.times(), b.times())
        and np.array_equal(a.counts(), b.counts())
        and np.array_equal(a.limbs(), b.limbs())
    )
