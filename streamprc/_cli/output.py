"""What `report` and `merge` do with a summary: write it, print it, and judge it."""

import errno
import math
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import typer
from rich.console import Console

from streamprc import InputError, save
from streamprc._accumulators.building import build
from streamprc._cli.messages import say
from streamprc._cli.options import Options
from streamprc._cli.render.document import to_json
from streamprc._cli.render.terminal import render
from streamprc._counts.state import State
from streamprc._errors import quote
from streamprc._scores.catalog import CATALOG, Score
from streamprc._sources.folders import logs_at
from streamprc._summary.summary import Summary

MISSED = 1
_FEWEST_LABELS = 0.5
# A floor makes no sense under an error rate.
_FLOORED = [score.name for score in CATALOG.values() if score.higher_is_better]


class Output:
    """Checks its arguments at once, so that a mistake in them does not wait for a long log."""

    def __init__(self, options: Options) -> None:
        self._floors = [_floor(text) for text in options.fail_under or ()]
        self._json, self._html, self._state = _, html, state = (
            options.json,
            options.html,
            options.save,
        )
        for path in (html, state):
            if path is not None and not (path and os.path.isdir(os.path.dirname(path) or ".")):
                raise OSError(errno.ENOENT, "there is no such directory to write in", path or "''")
        if html and state and os.path.realpath(html) == os.path.realpath(state):
            raise InputError("--html and --save name the same file. Give each its own.")

    def protect(
        self, inputs: Iterable[str], replaceable: Callable[[str], bool] = lambda path: False
    ) -> None:
        """Refuse to write over what is read, unless `--save` names one that is `replaceable`."""
        for path in (file for x in inputs for file in _files_at(x)):
            for flag, target in (("--html", self._html), ("--save", self._state)):
                with suppress(OSError):
                    same = target and os.path.samefile(path, target)
                    if same and not (flag == "--save" and replaceable(path)):
                        raise InputError(f"{flag} would write over {path}. Choose another file.")

    def deliver(self, summary: Summary, counts: State) -> None:
        if objection := summary.labelled.objection:
            raise InputError(objection)
        misses = [miss for floor in self._floors if (miss := _miss(summary, *floor))]
        text = to_json(summary) + "\n" if self._json else _tables(summary)
        if self._html:
            from streamprc._page.page import render_page  # slow to import

            Path(self._html).write_text(render_page(summary), "utf-8")
        if self._state:
            save(build(counts), self._state)
            if not (summary.settled or summary.labelled).is_fair:
                say(f"{self._state} has only the labelled rows. It keeps no word of the others.")
        try:
            print(text, end="", flush=True)
        except BrokenPipeError:  # `| head` has seen enough. That must not pass for a missed floor.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        for line in [*summary.notes, *misses] if self._json else misses:
            say(line)
        if misses:
            raise typer.Exit(MISSED)


def _files_at(path: str) -> list[str]:
    with suppress(InputError):  # That is told when it is read.
        return logs_at(path)
    return []


def _tables(summary: Summary) -> str:
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(render(summary))
    return capture.get()


def _floor(text: str) -> tuple[Score, float]:
    name, _, number = text.partition("=")
    name = name.strip().lower().replace("-", "_")
    if name not in _FLOORED:
        raise InputError(
            f"--fail-under is {quote(text)}. Pass a score and its floor, such as recall=0.8. "
            f"The scores are {', '.join(_FLOORED)}."
        )
    lowest = CATALOG[name].lowest
    with suppress(ValueError):
        if lowest <= float(number) <= 1:
            return CATALOG[name], float(number)
    raise InputError(
        f"--fail-under is {quote(text)}, but the floor is a number from {lowest} to 1."
    )


def _miss(summary: Summary, score: Score, floor: float) -> str | None:
    name, of_curve = score.name, score.scope == "curve"
    scored = summary.settled or summary.labelled
    sheet = scored.curve if of_curve else scored.sheet
    if sheet is None or not sheet.offers(score):
        needs = "scores: pass --score" if of_curve else "one label a row"
        raise InputError(f"--fail-under {name} needs {needs}.")
    value = sheet.value(name, scored.average)
    if summary.outlook and summary.outlook.sampled:  # A sample's own scores are those of no rows.
        figures = summary.estimate.line.figures if summary.estimate else {}
        name, value = f"estimated {name}", figures[name].value if name in figures else math.nan
    elif scored.kind != "final":
        name = f"{scored.kind} {name}"
    if scored.kind == "settled" == name.split()[0] and scored.coverage < _FEWEST_LABELS:
        return f"{name} is of under half of the rows, so it does not meet the floor of {floor}."
    if math.isnan(value):
        hint = " Without --sampled, no estimate can." * bool(summary.estimate and not sheet.n)
        return f"{name} is undefined, so it does not meet the floor of {floor}.{hint}"
    shown = value if round(value, 4) >= floor else round(value, 4)
    return f"{name} is {shown}, under the floor of {floor}." if value < floor else None
