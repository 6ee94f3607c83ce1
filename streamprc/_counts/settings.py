"""Everything that a constructor was told."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from streamprc._counts.codecs.codec import Codec
from streamprc._counts.keys import Key, Names, key_parts, plain_names
from streamprc._errors import InputError, MergeError, quote
from streamprc._input.durations import Duration, duration, is_row_count
from streamprc._windows.extent import Extent, Length

Clock = Callable[[], object]


@dataclass(frozen=True)
class Settings:
    """Accumulators merge if their settings are equal. Segments without names fit any names.

    Curves fit whatever their grids.
    """

    codec: Codec
    extent: Extent
    clock: Clock = field(compare=False)
    max_ahead: int | None = field(compare=False)
    max_segments: int | None = None  # None unless segmented
    names: Names | None = None  # of the parts of a segment's key, if they are known

    @classmethod
    def parse(
        cls,
        codec: Codec,
        window: Length | None,
        step: Length | None,
        clock: Clock,
        max_ahead: Duration | None,
    ) -> "Settings":
        if not callable(clock):
            raise InputError(f"clock is {quote(clock)}. Pass a function, such as time.time.")
        ahead = None if max_ahead is None else duration(max_ahead, "max_ahead", allow_zero=True)
        extent = Extent.parse(window, step)
        return cls(codec, extent, clock, None if extent.by_row else ahead)

    @property
    def segmented(self) -> bool:
        return self.max_segments is not None

    def with_segments(self, most: Any, names: Any = None) -> "Settings":
        if not is_row_count(most) or most < 1:
            raise InputError(f"max_segments is {quote(most)}. Pass a positive int.")
        named = None if names is None else plain_names(names)
        return replace(self, max_segments=int(most), names=named)

    def without_segments(self) -> "Settings":
        return replace(self, max_segments=None, names=None)

    def with_columns(self, more: Iterable[object]) -> "Settings":
        codec = self.codec.with_columns(more)
        return self if codec is self.codec else replace(self, codec=codec)

    def without_columns(self) -> "Settings":
        return replace(self, codec=replace(self.codec, columns=())) if self.codec.columns else self

    def joined(self, other: "Settings", keys: Iterable[Key]) -> "Settings":
        """Those of a merge: with the columns of both, and the names of whichever has any.

        `keys` are those of the one that has no names.
        """
        return self._named_like(other, keys).with_columns(other.codec.columns)

    def _named_like(self, other: "Settings", keys: Iterable[Key]) -> "Settings":
        if self.names == other.names:
            return self
        names = self.names or other.names or ()
        for key in keys:
            key_parts(names, key)
        return replace(self, names=names)

    def of_snapshot(self) -> "Settings":
        return replace(self, extent=Extent(), max_segments=None, names=None)

    def arguments(self) -> dict[str, Any]:
        """Those of the accumulator's constructor that decide what it counts."""
        return self.extent.arguments() | self.codec.arguments()

    def describe(self) -> str:
        """The arguments that are not at their default."""
        defaults, arguments = self.codec.parse().arguments(), self.arguments().items()
        return ", ".join(f"{k}={quote(v)}" for k, v in arguments if v != defaults.get(k))

    def class_name(self) -> str:
        name = self.codec.name
        return f"Segmented({name})" if self.segmented else name

    def difference(self, other: "Settings") -> str | None:
        """The first setting that differs, with both values."""
        if self.class_name() != other.class_name():
            return f"one is a {self.class_name()} and the other a {other.class_name()}"
        other = replace(other, codec=other.codec.like(self.codec))
        mine, theirs = ({**s.arguments(), "max_segments": s.max_segments} for s in (self, other))
        for name, value in mine.items():
            if value != theirs[name]:
                return f"one has {name}={quote(value)} and the other {name}={quote(theirs[name])}"
        if self.names and other.names and self.names != other.names:
            return f"one has names={quote(self.names)} and the other names={quote(other.names)}"
        return None

    def fits(self, other: "Settings") -> bool:
        if self.codec != other.codec:
            other = replace(other, codec=other.codec.like(self.codec))
        if self.names and other.names:
            return self == other
        return self == other or replace(self, names=None) == replace(other, names=None)

    def require_same(self, other: "Settings") -> None:
        if not self.fits(other):
            remedy = "Build every shard with the same settings"
            if (
                self.codec == other.codec.like(self.codec)
                and self.max_segments is other.max_segments is None
            ):
                remedy += ", or add their snapshot()s"
            raise MergeError(f"Cannot merge: {self.difference(other)}. {remedy}.")
