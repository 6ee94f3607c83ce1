"""What `watch` was asked to do, checked before anything is opened."""

import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatch
from typing import Any

from streamprc._cli.flags import OF_MONITOR, OF_OUTPUT
from streamprc._cli.options import Options
from streamprc._errors import InputError, quote
from streamprc._input.calendar import calendar_unit
from streamprc._input.durations import duration, duration_text
from streamprc._logs.layout import Layout
from streamprc._logs.values.labels import label_text
from streamprc._sources.folders import is_pattern
from streamprc._windows.extent import Extent

_LAST_PORT = 65_535
# They change how counts are shown, and not what is counted.
_SHOWING = "average", "reference", *OF_OUTPUT, *OF_MONITOR
_USUAL_WAIT = "7d"


@dataclass(frozen=True)
class Plan:
    logs: Sequence[str]
    options: Options

    @classmethod
    def of(cls, logs: Sequence[str], options: Options) -> "Plan":
        waits = options.labels and options.wait is None
        return cls(logs, replace(options, wait=_USUAL_WAIT) if waits else options)

    @property
    def state(self) -> str | None:
        return self.options.state

    def __post_init__(self) -> None:
        options = self.options
        encoding = options.layout().encoding
        if b"\n\n".decode(encoding, "replace") != "\n\n":
            raise InputError(
                f"--encoding is {quote(encoding)}, but watch needs one in which a line ends in "
                "the usual byte, such as utf-8 or cp1252."
            )
        if options.host and options.port is None:
            raise InputError("--host needs --port.")
        if not 0 <= (options.port or 0) <= _LAST_PORT:
            raise InputError(f"--port is {options.port}. Pass a number from 0 to {_LAST_PORT}.")
        if options.step and not options.window:
            raise InputError("--step needs --window, or the monitor's memory would grow for ever.")
        self._check_files()
        self._check_join()

    def files(self) -> dict[str, Sequence[str]]:
        """The paths or patterns of each feed, in the order of scanning."""
        return {"log": self.logs} | ({"labels": self.options.labels} if self.options.labels else {})

    def layout(self, feed: str) -> Layout:
        return self.options.layout() if feed == "log" else self.options.labels_layout()

    def spared_by(self, feed: str) -> Callable[[str], bool]:
        """What a pattern or a likeness of names must not draw into a feed."""
        files = self.files()
        own = {os.path.realpath(path) for path in files.pop(feed)}
        others = [os.path.realpath(path) for paths in files.values() for path in paths]
        names = set(others)
        if self.state:
            names |= {
                os.path.realpath(self.state) + end for end in ("", "-wal", "-shm", "-journal")
            }
        names |= {os.path.realpath(path) for path in [self.options.reference] if path} - own
        trees = [os.path.join(glob.escape(x), "*") for x in others if os.path.isdir(x)]
        patterns = [*filter(is_pattern, others), *trees] if feed == "log" else []

        def spared(path: str) -> bool:
            matched = any(fnmatch(path, pattern) for pattern in patterns)
            return path in names or (matched and path not in own)

        return spared

    def _check_files(self) -> None:
        named: dict[str, str] = {}
        flags = {"LOG": self.logs, "--labels": self.options.labels, "--state": [self.state]}
        for flag, paths in flags.items():
            for path in (path for path in paths or () if path is not None):
                if other := named.get(real := os.path.realpath(path)):
                    raise InputError(f"{other} and {flag} are both {path}. Give each its own file.")
                named[real] = flag
                if flag == "--state" and os.path.isdir(path):
                    raise InputError(f"{flag} is {quote(path)}, a directory. Pass a file.")
                if flag != "--state" and path.endswith((".gz", ".parquet")):
                    raise InputError(
                        f"{path} does not grow line by line. Use streamprc report on it."
                    )

    @property
    def lead(self) -> int:
        """How far the times of one log may run ahead of another's before they do harm."""
        if not self.options.time:
            return 0
        length = Extent.parse(self.options.length, self.options.step)
        return (self.options.wait_micros or length.duration - length.step) // 2

    def _check_join(self) -> None:
        options = self.options
        if not options.labels:
            if options.wait or options.default:
                raise InputError(f"{'--wait' if options.wait else '--default'} needs --labels.")
            return
        paths = [*self.logs, *options.labels]
        if options.in_order and (
            len(paths) > 2 or any(is_pattern(x) or os.path.isdir(x) for x in paths)
        ):
            raise InputError("Many logs have no one order. With --in-order, follow one of each.")
        if options.until and options.window:
            raise InputError("With --labels, a --window moves on past --until. Pass one of them.")

    def counting(self) -> dict[str, Any]:
        """The options that decide what is counted, each spelled one way; None if not given."""
        options, layout = self.options, self.options.layout()
        extent = Extent.parse(options.length, options.step).arguments()
        every = options.stride
        is_duration = isinstance(every, str) and not calendar_unit(every)
        spelled = asdict(options) | {
            "truth": options.truth_column,
            "pred": layout.pred,
            "by": list(layout.by) or None,
            "encoding": layout.encoding,
            "na": None if layout.na is None else list(layout.na) or [""],
            "ignore": list(layout.ignore) or None,
            "multilabel": layout.multilabel,
            "window": extent["window"],
            "step": extent["step"],
            "every": duration_text(duration(every, "--every")) if is_duration else every,
            "wait": options.wait and duration_text(options.wait_micros),
            "default": label_text(options.default),
        }
        kept = spelled.keys() - {*_SHOWING, "labels"}
        return {name: None if x is False else x for name, x in spelled.items() if name in kept}
