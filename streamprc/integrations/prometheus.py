"""Scores as Prometheus metrics, read when they are scraped, so that an update pays nothing."""

import logging
from collections.abc import Callable, Iterable
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.base import core_of
from streamprc._accumulators.segmented import Segmented
from streamprc._counts.contents import Tail
from streamprc._counts.core import Core
from streamprc._errors import InputError, quote
from streamprc._extras import require_extra
from streamprc._input.durations import duration
from streamprc._monitor.join.label_join import LabelJoin, held_predictions, paused
from streamprc._windows.extent import Length
from streamprc.integrations import _prometheus_samples as _samples
from streamprc.integrations._prometheus_labels import checked_names, label_names

if TYPE_CHECKING:
    from prometheus_client import Metric, registry
else:
    registry = require_extra("prometheus_client.registry", "prometheus")
    Metric = require_extra("prometheus_client", "prometheus").Metric

__all__ = ["Collector"]

_log = logging.getLogger("streamprc")
_Source = Accumulator | Segmented[Any] | LabelJoin[Any]


class Collector(registry.Collector):
    """Exports precision, recall, F1 and the counts behind them. Register it to have it scraped.

    `source` is an accumulator, a `Segmented`, a `LabelJoin`, or a function that returns one.
    `key_names` label the parts of a segment's key, and default to its `names`.
    Each of `windows` adds a view: "5m" is `last("5m")`, and ("1d", "7d") is
    `last("1d", ago="7d")`. Collectors that share a registry each need their own `prefix`.

    A source with a positive class exports that class; any other, every class and the averages.
    Scores come with their 95% bounds, except for a join's rows that may still lack a label.
    If the source cannot be read, the error is logged and `streamprc_source_up` is 0.

    >>> from prometheus_client import CollectorRegistry
    >>> from streamprc import Confusion
    >>> m = Confusion("1h", pos_label="fraud")
    >>> registry = CollectorRegistry()
    >>> registry.register(Collector(m, windows=["5m"]))
    >>> m.update_many(["fraud", "fraud"], ["fraud", "ok"])
    >>> registry.get_sample_value("streamprc_recall", {"window": "5m", "class": "fraud"})
    0.5
    """

    def __init__(
        self,
        source: _Source | Callable[[], _Source],
        key_names: Iterable[str] = (),
        windows: Iterable[Length | tuple[Length, Length]] = (),
        *,
        prefix: str = "streamprc",
    ) -> None:
        if not isinstance(prefix, str) or not (prefix.isascii() and prefix.isidentifier()):
            raise InputError(
                f"prefix is {quote(prefix)}. Pass letters, digits and underscores, "
                "such as 'fraud_model'."
            )
        self._source, self._prefix = source, prefix
        self._key_names = checked_names(key_names)
        self._windows = _checked_windows(windows)
        if not callable(source):
            _samples.named_parts(self._core(source), self._windows)

    def _core(self, source: object) -> Core:
        target = source.target if isinstance(source, LabelJoin) else source
        if not isinstance(target, Accumulator | Segmented):
            raise InputError(
                f"source is {quote(source)}. Pass a Confusion, a Segmented, a LabelJoin, or a "
                "function that returns one."
            )
        if self._key_names and not isinstance(target, Segmented):
            raise InputError(
                "key_names label the parts of a segment's key, but the source has no segments. "
                "Leave them out, or count in a Segmented."
            )
        return core_of(target)

    def describe(self) -> list[Metric]:
        """The metrics, without values, so that registering does not read the source."""
        return list(self._families().values())

    def collect(self) -> list[Metric]:
        """The metrics at this moment."""
        try:
            return self._filled(chain(self._read(), [_samples.Samples({"source_up": 1})]))
        except Exception:  # Raising would fail the scrape of the service's other metrics too.
            _log.exception("The source of a Prometheus collector could not be read.")
            return self._filled([_samples.Samples({"source_up": 0})])

    def _families(self) -> dict[str, Metric]:
        return _samples.families(Metric, self._prefix, _samples.METRICS)

    def _filled(self, samples: Iterable[_samples.Samples]) -> list[Metric]:
        return _samples.filled(self._families(), self._prefix, samples)

    def _read(self) -> Iterable[_samples.Samples]:
        source = self._source() if callable(self._source) else self._source
        core = self._core(source)
        names = self._key_names or label_names(core.settings.names or ())
        if not isinstance(source, LabelJoin):
            return _samples.Scrape(core, self._windows).samples(names)
        with paused(source) as wait:
            stats, held = (
                source.stats,
                {} if core.settings.codec.holds_scores else held_predictions(source),
            )
            scrape = _samples.Scrape(core, self._windows, duration(wait, "wait"))
            settled = None if source.settled is None else _samples.Scrape(core_of(source.settled))
        predictions = _samples.held_predictions(held, core)
        return chain(
            scrape.samples(names),
            settled.samples(names, _samples.SETTLED) if settled else (),
            _samples.prediction_samples(
                predictions, names if core.settings.segmented else None, wait
            ),
            [_samples.join_samples(stats)],
        )


def _checked_windows(windows: object) -> list[Tail]:
    if isinstance(windows, str) or not isinstance(windows, Iterable):
        raise InputError(f"windows is {quote(windows)}. Pass a list, such as ['5m', '1h'].")
    checked: list[Any] = []
    for index, window in enumerate(windows):
        pair = tuple(window) if isinstance(window, tuple | list) else (window, None)
        if len(pair) != 2 or not isinstance(pair[0], Length | Integral):
            raise InputError(
                f"windows[{index}] is {quote(window)}. Pass what last() takes: a length, such "
                "as '5m' or 100, or a length and how long ago it ends, such as ('1d', '7d')."
            )
        checked.append(pair)
    return checked
