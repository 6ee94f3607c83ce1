"""Running the command in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from streamprc._cli.app import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def counted(self):
        """The JSON, less what only some ways of reading the same rows can tell."""
        return counted(self.json)

    @property
    def words(self):
        """Standard output, however it was wrapped."""
        return " ".join(self.out.split())

    @property
    def refusal(self):
        assert (self.status, self.out) == (2, "")
        assert self.err.count("\n") == 1
        return self.err


def counted(document):
    partial = "notes", "areas", "best_threshold", "join"
    return {key: x for key, x in document.items() if key not in partial}


def streamprc(*arguments):
    """Text is split at spaces; a path is one argument, and a list several."""
    words = []
    for x in arguments:
        words += x.split() if isinstance(x, str) else x if isinstance(x, list) else [x]
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as caught:
        run(list(map(str, words)))
    return Outcome(caught.value.code or 0, out.getvalue(), err.getvalue())


def write(path, *lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def pairs_log(directory, rows):
    """A log from text such as "1,1 0,1"."""
    return write(directory / "log.csv", "y_true,y_pred", *rows.split())
