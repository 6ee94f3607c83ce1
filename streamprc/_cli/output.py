"""What `report` and `merge` do with a summary: write it, print it, and judge it."""

import errno
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from streamprc._cli.flags import Flags
from streamprc._cli.parsing import FLOORED, floor
from streamprc._errors import InputError
from streamprc._messages import say
from streamprc._pipeline.saved import save_snapshot
from streamprc._render.document import to_json
from streamprc._sources.opening import local_files
from streamprc._summary.gates import missed_floor, worse_than_baseline
from streamprc._summary.snapshot import Snapshot
from streamprc._summary.summary import Summary

MISSED = 1


class Output:
    """Checks its flags at once, so that a mistake in them does not wait for a long log."""

    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._floors = [floor(text, "--fail-under", FLOORED) for text in flags.fail_under or ()]
        targets = {"--html": flags.html, "--save": flags.save, "--mistakes": flags.mistakes}
        self._targets = {flag: path for flag, path in targets.items() if path is not None}
        named: dict[str, str] = {}
        for flag, path in self._targets.items():
            if not (path and os.path.isdir(os.path.dirname(path) or ".")):
                raise OSError(errno.ENOENT, "there is no such directory to write in", path or "''")
            if (other := named.setdefault(os.path.realpath(path), flag)) != flag:
                raise InputError(f"{other} and {flag} name the same file. Give each its own.")

    def protect(
        self, inputs: Iterable[str | None], replaceable: Callable[[str], bool] = lambda path: False
    ) -> None:
        """Refuse to write over what is read, unless `--save` names one that is `replaceable`."""
        for path in local_files(list(filter(None, inputs))) if self._targets else ():
            for flag, target in self._targets.items():
                with suppress(OSError):
                    same = os.path.samefile(path, target)
                    if same and not (flag == "--save" and replaceable(path)):
                        raise InputError(f"{flag} would write over {path}. Choose another file.")

    def deliver(self, shown: Snapshot, saved: Snapshot) -> None:
        flags, summary = self._flags, Summary(shown)
        if objection := summary.labelled.objection:
            raise InputError(objection)
        judged = [missed_floor(summary, floor) for floor in self._floors]
        judged += [worse_than_baseline(summary, score) for score in shown.spec.fail_if_worse]
        misses = list(filter(None, judged))
        if flags.json:
            text = to_json(summary) + "\n"
        else:
            from streamprc._render.terminal import to_text  # slow to import

            text = to_text(summary)
        if flags.html:
            from streamprc._render.page.page import render_page  # slow to import

            Path(flags.html).write_text(render_page(summary), "utf-8")
        if flags.save:
            save_snapshot(saved, flags.save)
        try:
            print(text, end="", flush=True)
        except BrokenPipeError:  # `| head` has seen enough. That must not pass for a missed floor.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        for line in [*summary.notes, *misses] if flags.json else misses:
            say(line)
        if misses:
            sys.exit(MISSED)
