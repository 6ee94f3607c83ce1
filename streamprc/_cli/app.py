"""The commands, and what becomes of an error in one."""

import io
import sys
import warnings

import click

from streamprc import Error, __version__
from streamprc._cli.commands import merge, report, watch
from streamprc._messages import say

BAD_INPUT, INTERRUPTED = 2, 130


@click.group(
    commands=[report, merge, watch],
    invoke_without_command=True,
    no_args_is_help=False,
    context_settings={"max_content_width": 110},
)
@click.version_option(__version__, message="streamprc %(version)s", help="Show the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Precision, recall and F1 from a log of predictions."""
    if context.invoked_subcommand is None:
        print(context.get_help())
        sys.exit(BAD_INPUT)


def run(arguments: list[str] | None = None) -> None:
    """Always ends in `SystemExit`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", "pos_label is")  # A note says so, once, in terms of flags.
    try:
        sys.exit(app.main(arguments, "streamprc", standalone_mode=False) or 0)
    except click.UsageError as error:
        say(
            error.format_message() + (f" See {error.ctx.command_path} --help." if error.ctx else "")
        )
        sys.exit(BAD_INPUT)
    except click.Abort:
        sys.exit(INTERRUPTED)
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
