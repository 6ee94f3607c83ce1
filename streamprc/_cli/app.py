"""The commands, and what becomes of an error in one."""

import io
import sys
import warnings
from typing import Annotated

import typer

from streamprc import Error, __version__
from streamprc._cli.commands import Strict, merge, report, watch
from streamprc._messages import say

BAD_INPUT = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in report, merge, watch:
    app.command(cls=Strict)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"streamprc {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Precision, recall and F1 from a log of predictions."""


def run(arguments: list[str] | None = None) -> None:
    """Always ends in `SystemExit`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", "pos_label is")  # A note says so, once, in terms of flags.
    try:
        app(arguments, prog_name="streamprc")
    except (Error, ModuleNotFoundError) as error:
        say(str(error))
        sys.exit(BAD_INPUT)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(BAD_INPUT)
    except MemoryError:
        say("There is not enough memory.")
        sys.exit(BAD_INPUT)
    except Exception as error:  # Python's own status, 1, would pass for a missed floor.
        if sys.flags.dev_mode:
            raise
        say(f"{type(error).__name__}: {error}. For a traceback to report, set PYTHONDEVMODE=1.")
        sys.exit(BAD_INPUT)
