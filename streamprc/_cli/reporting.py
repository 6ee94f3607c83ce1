"""`streamprc report`: logs in, a result out."""

from collections.abc import Iterator, Sequence

from streamprc import Error, InputError
from streamprc._cli.messages import counted
from streamprc._cli.options import Options
from streamprc._cli.result import Result
from streamprc._cli.sources import Sources, title
from streamprc._cli.tally import Tally
from streamprc._logs.truths import Truths


def report_on(paths: Sequence[str], options: Options) -> Result:
    layout, tally, truths = options.layout(), Tally(options), Truths()
    with Sources([*paths, *filter(None, [options.labels])]) as sources:
        if options.labels:
            for log, rows in sources.read([options.labels], options.labels_layout()):
                truths.add(rows, log)
        for log, rows in sources.read(paths, layout):
            try:
                tally.add(truths.join(rows) if options.labels else rows)
            except Error as error:
                raise InputError(f"{log.name}: {error}") from None
    notes = _of_join(truths, tally, options.labels) if options.labels else _of_gaps(tally)
    return tally.result(title(paths), list(notes))


def _of_gaps(tally: Tally) -> Iterator[str]:
    if tally.unlabelled:
        yield f"Left out: {counted(tally.unlabelled, 'row')} of {tally.rows:,} with no truth yet."


def _of_join(truths: Truths, tally: Tally, path: str) -> Iterator[str]:
    yield (
        f"Joined {counted(truths.joined, 'row')} to {title([path])}. Left unmatched: "
        f"{counted(tally.unlabelled, 'prediction')} with no truth yet, and "
        f"{counted(truths.unmatched, 'label')} with no prediction."
    )
    if truths.blank:
        yield f"{title([path])} has {counted(truths.blank, 'row')} with no truth yet."
    if repeats := truths.joined - truths.matched:
        yield f"{counted(repeats, 'prediction')} repeated an earlier id. Each is counted."
