"""Live, read-only cores that show a part of another."""

from dataclasses import replace

from streamprc._counts.core import Core
from streamprc._counts.keys import Key
from streamprc._counts.segment_views import SegmentViews
from streamprc._counts.settings import Settings
from streamprc._counts.state import Provenance
from streamprc._counts.window_set import WindowSet
from streamprc._errors import WindowError
from streamprc._kernel.entries import EMPTY, Entries
from streamprc._windows.extent import Extent, Length
from streamprc._windows.subwindow import Subwindow, View
from streamprc._windows.timekeeper import Moment


class CoreView(Core):
    """It shares its owner's lock, labels and time, and has a snapshot's settings."""

    _owner: Core
    _segment: tuple[Key] | None = None  # the key, if it shows one segment

    def __init__(self, source: Core, settings: Settings, windows: WindowSet) -> None:
        vars(self).update({"_owner": source} | vars(source))
        self.settings, self._windows = settings, windows

    @classmethod
    def of_part(cls, source: Core, part: Subwindow) -> "CoreView":
        window = View(part)
        return cls(source, source.settings.of_snapshot(), WindowSet(window, part, window.part))

    @classmethod
    def of_segment(cls, source: Core, key: Key) -> "CoreView":
        view = cls.of_part(source, source.subwindow(key))
        view._segment = (key,)
        return view

    @classmethod
    def of_segments(cls, source: Core, length: Length, ago: Length | None) -> "CoreView":
        source.subwindow().last(length, ago)  # Refuses now what every read would.
        windows = SegmentViews(source.windows, lambda whole: whole.last(length, ago))
        return cls(source, replace(source.settings, extent=Extent()), windows)

    @property
    def is_orderless(self) -> bool:
        return False

    def require_writable(self) -> None:
        raise WindowError(
            "A view is read-only. Change the accumulator that it came from, or its copy()."
        )

    def rewind(self, now: int) -> None:
        self._owner.rewind(now)

    def provisional_panes(self) -> tuple[int, int] | None:
        return self._owner.provisional_panes()

    def _count_backlog(self) -> None:
        self._owner._count_backlog()

    def _refresh(self, *, with_scores: bool = True) -> None:
        super()._refresh(with_scores=with_scores)
        if (codec := self._owner.settings.codec) is not self.settings.codec:
            self.settings = replace(self.settings, codec=codec)

    def _origin(self) -> tuple[Moment, Provenance]:
        return Moment(), self._provenance_of(self.subwindow())

    def _carried(self) -> Provenance:
        """The view of a segment gets that segment's order alone."""
        found = self._owner.provenance
        if self._segment and found.order and found.order.settings.segmented:
            parts: dict[Key, Entries] = {None: found.order.parts.get(self._segment[0], EMPTY)}
            return found._replace(order=found.order._replace(settings=self.settings, parts=parts))
        return found
