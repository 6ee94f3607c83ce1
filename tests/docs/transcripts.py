"""Runs the `console` and `pycon` blocks of a page in order, in the current folder.

In the output that a page shows, a line of `...` stands for any lines. Blocks that are marked `sh`
or `python` are not run, since they need something of the reader's own.
"""

import io
import os
import re
import shlex
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from streamprc._cli.app import run

GAP, SHOWN_PORT = "...", "9464"
_BLOCK = re.compile(r"(?ms)^```(console|pycon)\n(.*?)^```$")
_EXAMPLE = {
    "console": re.compile(r"(?m)^\$ (?P<source>(?:.*\\\n)*.*\n)(?P<shown>(?:(?!\$ ).*\n)*)"),
    "pycon": re.compile(r"(?m)^>>> (?P<source>.*\n(?:\.\.\. .*\n)*)(?P<shown>(?:(?!>>> ).*\n)*)"),
}


class Example(NamedTuple):
    source: str
    shown: str
    printed: str
    span: tuple[int, int]  # of what is shown, in the page

    def holds(self):
        """Spaces and line breaks may differ, as they do between versions of Rich and pandas."""
        parts = re.split(rf"(?m)^{re.escape(GAP)}\n", self.shown)
        pattern = ".*".join(re.escape(_words(part)) for part in parts)
        return bool(re.fullmatch(pattern, _words(self.printed)))

    def refreshed(self):
        """What was printed, cut at the lines that are most like those at which it was cut."""
        lines = [line.rstrip() for line in self.printed.splitlines()]
        parts = [x.splitlines() for x in re.split(rf"(?m)^{re.escape(GAP)}\n", self.shown)]
        kept, end = [], 0
        for number, part in enumerate(parts):
            kept += [GAP] if number else []
            if part or len(parts) == 1:
                start = _most_like(part[0], lines, end) if number else 0
                is_last = number == len(parts) - 1
                end = len(lines) if is_last else _most_like(part[-1], lines, start) + 1
                kept += lines[start:end]
        return "".join(f"{line}\n" for line in kept)


def _words(text):
    return "".join(f"{word} " for word in text.split())


def _most_like(line, lines, start):
    return max(range(start, len(lines)), key=lambda n: SequenceMatcher(a=line, b=lines[n]).ratio())


class Session(ExitStack):
    """One reader's shell and Python prompt. It stops the monitors that the page started."""

    def __init__(self):
        super().__init__()
        self._names, self._status = {}, 0
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = str(free.getsockname()[1])
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.enter_context(patch.dict(os.environ, PATH=path, COLUMNS="92", no_proxy="127.0.0.1"))
        for name in "STREAMPRC_WEBHOOK", "FORCE_COLOR":
            os.environ.pop(name, None)

    def pycon(self, source):
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(re.sub(r"(?m)^\.\.\. ", "", source), "<page>", "single"), self._names)
        return printed.getvalue()

    def console(self, source):
        command = source.replace("\\\n", "").replace(SHOWN_PORT, self._port).strip()
        if command.endswith("&"):
            return self._start_monitor(shlex.split(command)[:-1])
        if plain := re.fullmatch(r"streamprc ([^|<>]*)(> /dev/null)?", command):
            return self._run_here(shlex.split(plain[1]), is_quiet=bool(plain[2]))
        done = subprocess.run(
            ["bash", "-c", f"(exit {self._status}); {command}"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=True,
        )
        self._status = 0
        return done.stdout

    def _run_here(self, arguments, *, is_quiet):
        """A new process would take longer to start than most commands take to run."""
        printed = io.StringIO()
        with redirect_stdout(io.StringIO() if is_quiet else printed), redirect_stderr(printed):
            try:
                run(arguments)
            except SystemExit as end:
                self._status = end.code or 0
        assert self._status in (0, 1), printed.getvalue()
        return printed.getvalue()

    def _start_monitor(self, command):
        monitor = self.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        self.callback(monitor.terminate)
        deadline = time.monotonic() + 60
        while monitor.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{self._port}/readyz"):
                return ""
            time.sleep(0.1)
        raise AssertionError(f"{command} did not become ready.")


def run_examples(page):
    examples = []
    with Session() as session:
        for block in _BLOCK.finditer(page):
            for found in _EXAMPLE[block[1]].finditer(page, *block.span(2)):
                printed = getattr(session, block[1])(found["source"])
                examples.append(Example(*found.groups(), printed, found.span("shown")))
    return examples


def refreshed(page, examples):
    for example in reversed(examples):
        start, end = example.span
        page = page[:start] + example.refreshed() + page[end:]
    return page
