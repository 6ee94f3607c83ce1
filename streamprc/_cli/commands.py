"""The commands' arguments. What does the work is imported late, for --help's sake."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing, nullcontext
from dataclasses import fields
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from streamprc._cli.flags import OF_MONITOR, OF_OUTPUT, OF_STATES, Flags, repeated
from streamprc._cli.stop import Stop
from streamprc._errors import InputError, quote
from streamprc._sources.addresses import without_password

_ALL = {field.name for field in fields(Flags)}
_ADDRESSES = "labels", "reference", "baseline", "state", "save"


def _paths(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


_REMOTE = "an address at s3://, postgresql:// or kafka://"
_LOGS = f"CSV, JSON or Parquet, gzipped or not; a directory; {_REMOTE}; or - for standard input."
_GROWING = (
    f"JSON Lines or CSV; a directory; a quoted pattern, 'logs/*.jsonl'; {_REMOTE}; or - for a pipe."
)
_STATES = "Files from --save, --state or streamprc.save, or a Publisher's directory."


class Strict(TyperCommand):
    """Of a flag that is given twice, the last would win unsaid."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        single = (x for x in self.params if not (x.multiple or getattr(x, "is_flag", True)))
        if twice := repeated(args, {flag for option in single for flag in option.opts}):
            flag, first, second = twice
            remedy = " To compare two models, pass --against." * (flag in ("--pred", "--score"))
            values = f", as {quote(first)} and {quote(second)}"
            may_be_secret = flag == "--webhook" or "://" in first + second
            raise InputError(
                f"{flag} is given twice{'' if may_be_secret else values}. Pass one.{remedy}"
            )
        return super().parse_args(ctx, args)


def _without_passwords(given: Sequence[str] | str | None) -> Sequence[str] | str | None:
    """It is done at once, so that nothing can show or store one by mistake."""
    if isinstance(given, str):
        return without_password(given)
    return given and list(map(without_password, given))


def _taking(names: Collection[str]) -> Callable[[Any], Any]:
    """Typer reads a command's flags off its signature."""

    def decorate(command: Any) -> Any:
        def run(**arguments: Any) -> None:
            for name in arguments.keys() & {paths.name, *_ADDRESSES}:
                arguments[name] = _without_passwords(arguments[name])
            command(arguments.pop(paths.name), Flags(**arguments))

        paths, _ = signature(command).parameters.values()
        flags = [
            Parameter(x.name, Parameter.KEYWORD_ONLY, default=x.default, annotation=x.type)
            for x in fields(Flags)
            if x.name in names
        ]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__annotations__ = {x.name: x.annotation for x in (paths, *flags)}
        run.__signature__ = Signature([paths, *flags])  # type: ignore[attr-defined]
        return run

    return decorate


@_taking(_ALL - {*OF_MONITOR})
def report(logs: Annotated[list[str], _paths("LOG", _LOGS)], flags: Flags) -> None:
    """Score a log of predictions: in all, over time and by segment.

    streamprc report log.csv --truth label --pred guess --time ts --every week

    The exit status is 0; 1 if --fail-under or --fail-if-worse fails; 2 for bad input.
    """
    from streamprc._cli.checks import report_spec
    from streamprc._cli.output import Output
    from streamprc._pipeline import reporting
    from streamprc._pipeline.mistakes import Mistakes
    from streamprc._render.progress import progress_bar

    output, spec = Output(flags), report_spec(logs, flags)
    output.protect([*spec.logs, *spec.labels, spec.reference, spec.baseline])
    with (
        progress_bar() as show,
        closing(Mistakes(spec)) if flags.mistakes else nullcontext() as wrong,
    ):
        snapshot = reporting.report(spec, show, wrong)
        if wrong and flags.mistakes:
            wrong.write(flags.mistakes)
    output.deliver(snapshot, snapshot)


@_taking({*OF_STATES, *OF_OUTPUT})
def merge(states: Annotated[list[str], _paths("STATE", _STATES)], flags: Flags) -> None:
    """Add up stored states, and score the sum as report does.

    streamprc merge monday.state tuesday.state --html both.html
    """
    from streamprc._cli.checks import merge_spec
    from streamprc._cli.output import Output
    from streamprc._pipeline import merging
    from streamprc._pipeline.saved import holds_no_position

    output, spec = Output(flags), merge_spec(flags)
    output.protect(states, holds_no_position)
    output.protect([spec.reference, spec.baseline])
    output.deliver(*merging.merge(states, spec))


@_taking(_ALL - {*OF_OUTPUT, "mistakes"})
def watch(log: Annotated[list[str], _paths("LOG", _GROWING)], flags: Flags) -> None:
    """Follow growing logs: live scores, a page and Prometheus metrics.

    streamprc watch app.jsonl --window 1h --state watch.state --port 9464

    It runs until Ctrl-C, SIGTERM or the end of standard input.
    """
    with Stop() as stop:
        from streamprc._cli.checks import watch_spec
        from streamprc._cli.watching import run

        run(watch_spec(log, flags), flags, stop)
