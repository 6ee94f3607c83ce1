"""The commands' arguments. What does the work is imported late, for --help's sake."""

from contextlib import closing, nullcontext
from dataclasses import fields

from streamprc._cli.command import command
from streamprc._cli.flags import OF_MONITOR, OF_OUTPUT, OF_STATES, Flags, Help
from streamprc._cli.stop import Stop

_ALL = {field.name for field in fields(Flags)}

_REMOTE = "an address at s3://, postgresql:// or kafka://"
_LOGS = f"CSV, JSON or Parquet, gzipped or not; a directory; {_REMOTE}; or - for standard input."
_GROWING = (
    f"JSON Lines or CSV; a directory; a quoted pattern, 'logs/*.jsonl'; {_REMOTE}; or - for a pipe."
)
_STATES = "Files from --save, --state or streamprc.save, or a Publisher's directory."


@command(Help("Arguments", "LOG...", _LOGS), _ALL - {*OF_MONITOR})
def report(logs: list[str], flags: Flags) -> None:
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


@command(Help("Arguments", "STATE...", _STATES), {*OF_STATES, *OF_OUTPUT})
def merge(states: list[str], flags: Flags) -> None:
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


@command(Help("Arguments", "LOG...", _GROWING), _ALL - {*OF_OUTPUT, "mistakes"})
def watch(log: list[str], flags: Flags) -> None:
    """Follow growing logs: live scores, a page and Prometheus metrics.

    streamprc watch app.jsonl --window 1h --state watch.state --port 9464

    It runs until Ctrl-C, SIGTERM or the end of standard input.
    """
    with Stop() as stop:
        from streamprc._cli.checks import watch_spec
        from streamprc._cli.watching import run

        run(watch_spec(log, flags), flags, stop)
