"""Everything that a constructor was told."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from streamprc._accumulators.codecs.codec import Codec
from streamprc._errors import InputError, MergeError, quote
from streamprc._input.durations import Duration, duration
from streamprc._windows.extent import Extent, Length

Clock = Callable[[], object]


@dataclass(frozen=True)
class Settings:
    """Accumulators merge if their settings are equal."""

    kind: type[Any] = field(compare=False)  # the accumulator's class, or each segment's
    codec: Codec
    extent: Extent
    clock: Clock = field(compare=False)
    max_ahead: int | None = field(compare=False)
    max_segments: int | None = None  # None unless segmented

    @classmethod
    def parse(
        cls,
        kind: type[Any],
        codec: Codec,
        window: Length | None,
        step: Duration | None,
        clock: Clock,
        max_ahead: Duration | None,
    ) -> "Settings":
        if not callable(clock):
            raise InputError(f"clock is {quote(clock)}. Pass a function, such as time.time.")
        ahead = None if max_ahead is None else duration(max_ahead, "max_ahead", allow_zero=True)
        return cls(kind, codec, Extent.parse(window, step), clock, ahead)

    def of_snapshot(self) -> "Settings":
        return replace(self, extent=Extent(), max_segments=None)

    def arguments(self) -> dict[str, Any]:
        """Those of the accumulator's constructor that decide what it counts."""
        return self.extent.arguments() | self.codec.arguments()

    def class_name(self) -> str:
        name = self.codec.name
        return name if self.max_segments is None else f"Segmented({name})"

    def difference(self, other: "Settings") -> str | None:
        """The first setting that differs, with both values."""
        if self.class_name() != other.class_name():
            return f"one is a {self.class_name()} and the other a {other.class_name()}"
        mine, theirs = ({**s.arguments(), "max_segments": s.max_segments} for s in (self, other))
        for name, value in mine.items():
            if value != theirs[name]:
                return f"one has {name}={quote(value)} and the other {name}={quote(theirs[name])}"
        return None

    def require_same(self, other: "Settings") -> None:
        if self != other:
            remedy = "Build every shard with the same settings"
            if self.codec == other.codec and self.max_segments is other.max_segments is None:
                remedy += ", or add their snapshot()s"
            raise MergeError(f"Cannot merge: {self.difference(other)}. {remedy}.")
