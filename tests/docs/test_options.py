"""The list of options is written from the command's own. `REFRESH_DOCS=1` writes it again."""

import os
import re

from streamprc._cli.app import app
from tests.support import ROOT

PAGE = ROOT / "docs/reference/options.md"
COMMANDS = app.commands
HEAD = """\
# Options

<!-- Written from the command's help by tests/docs/test_options.py. -->

This is what `--help` says, and `streamprc --version` prints the version.
[The command](command.md) has the rules behind the options.
"""


def cell(text):
    return text.replace("|", r"\|")


def with_code(text):
    return re.sub(r"--[a-z-]+|'[^' ]*\*[^']*'", r"`\g<0>`", " ".join(text.split()))


def options_page():
    lines, groups = [HEAD], {}
    for name, command in COMMANDS.items():
        summary = command.help.partition("\n")[0]
        usage = f"streamprc {name} {command.paths.metavar}"
        lines += [f"**`{usage}`** {summary}\n", f"> {with_code(command.paths.text)}\n"]
        for option in command.flags:
            flag = " ".join(filter(None, [option.opts[0], not option.is_flag and option.metavar]))
            text = with_code(option.help) + (f" Or set `{option.envvar}`." if option.envvar else "")
            groups.setdefault(option.group, {}).setdefault((flag, text), []).append(name)
    for title, options in groups.items():
        lines += [f"## {title}\n", "| Option | Meaning | For |", "|---|---|---|"]
        for (flag, text), names in options.items():
            lines += [f"| `{cell(flag)}` | {cell(text)} | {', '.join(names)} |"]
        lines += [""]
    return "\n".join(lines)


def test_the_list_of_options_is_current():
    if os.environ.get("REFRESH_DOCS"):
        PAGE.write_text(options_page(), "utf-8")
    assert PAGE.read_text("utf-8") == options_page()


def test_commands_that_the_docs_cannot_run_have_real_options():
    for page in ROOT / "README.md", *ROOT.glob("docs/**/*.md"):
        for block in re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text("utf-8")):
            for name, rest in re.findall(
                r"streamprc (report|merge|watch) (.*)", block.replace("\\\n", "")
            ):
                known = {flag for option in COMMANDS[name].params for flag in option.opts}
                assert set(re.findall(r"--[a-z-]+", rest)) <= known, (page.name, rest)
