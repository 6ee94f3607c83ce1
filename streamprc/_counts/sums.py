"""Adding up many states, in time that grows no faster than their rows."""

from collections import defaultdict
from dataclasses import replace

from streamprc._counts.core import Core
from streamprc._counts.keys import OVERFLOW, Key
from streamprc._counts.state import State
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries, concatenate
from streamprc._windows.timekeeper import Moment

_LEAST_BATCH = 1 << 20  # cells


class Sum:
    """A merge sorts a row window anew. So such states wait until they are worth a sort."""

    def __init__(self, total: Core) -> None:
        self._total = total
        self._waiting: list[State] = []
        self._waiting_cells = self._merged_cells = 0

    def add(self, state: State) -> None:
        sorts = state.settings.extent.rows and state.moment.timed
        if not sorts or OVERFLOW in state.parts or self._brings_names(state):
            self.finish()
            self._total.merge(state)
            return
        self._total.settings.require_same(state.settings)
        self._waiting.append(state.adopted_by(self._total.settings))
        self._waiting_cells += sum(map(len, state.parts.values()))
        if self._waiting_cells > max(self._merged_cells, _LEAST_BATCH) or not self._merged_cells:
            self.finish()

    def _brings_names(self, state: State) -> bool:
        return state.settings.names not in (None, self._total.settings.names)

    def finish(self) -> Core:
        if self._waiting:
            self._total.merge(_joined(self._waiting))
            held = self._total.settings.extent.rows * len(self._total.keys())
            self._merged_cells = min(self._merged_cells + self._waiting_cells, held)
            self._waiting, self._waiting_cells = [], 0
        return self._total


def _joined(states: list[State]) -> State:
    ids: dict[Label | None, int] = {None: 0}
    pieces: dict[Key, list[Entries]] = defaultdict(list)
    for state in states:
        old = state.used_ids()
        new = [ids.setdefault(state.labels[id_], len(ids)) for id_ in old]
        for key, entries in state.renumbered(old, new).items():
            pieces[key].append(entries)
    late, ignored = (sum(getattr(state.moment, x) for state in states) for x in ("late", "ignored"))
    moment = Moment(late=late, timed=True, ignored=ignored)
    parts = {key: concatenate(entries) for key, entries in pieces.items()}
    columns = {label for state in states for label in state.settings.codec.columns}
    # Some may have had no names, so the merge must check the keys.
    settings = replace(states[0].settings, names=None).with_columns(columns)
    return State(settings, list(ids), moment, parts)
