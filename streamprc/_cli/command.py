"""A command whose options are fields of `Flags`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import fields
from inspect import signature
from itertools import pairwise
from typing import Any, get_args

import click

from streamprc._cli.flags import Flags, Help, Texts
from streamprc._errors import InputError, quote
from streamprc._sources.addresses import without_password

_ADDRESSES = "labels", "reference", "baseline", "state", "save"
_NUMBERS: dict[object, type] = {float | None: float, int | None: int}

Action = Callable[[list[str], Flags], None]


class Flag(click.Option):
    def __init__(self, name: str, kind: object, about: Help) -> None:
        flag, self.group = "--" + name.replace("_", "-"), about.group
        how: dict[str, Any] = {"type": _NUMBERS.get(kind, str), "metavar": about.metavar}
        how = {"is_flag": True} if kind is bool else how | {"multiple": kind == Texts}
        super().__init__([flag], help=about.text, envvar=about.variable, show_envvar=True, **how)


class Command(click.Command):
    """`paths` describes its arguments, and `names` are the flags that it takes."""

    def __init__(self, action: Action, paths: Help, names: Collection[str]) -> None:
        self.action, self.paths = action, paths
        self.flags = [Flag(x.name, *get_args(x.type)) for x in fields(Flags) if x.name in names]
        self._argument, _ = signature(action).parameters
        argument = click.Argument([self._argument], nargs=-1, required=True, metavar=paths.metavar)
        super().__init__(action.__name__, params=[argument, *self.flags], help=action.__doc__)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would take the next flag for a missing value, and the last of two values."""
        flags = {x.opts[0]: x for x in self.flags}
        for word, following in pairwise(args):
            if word in flags and not flags[word].is_flag and following.partition("=")[0] in flags:
                raise click.UsageError(f"Option '{word}' requires an argument.", ctx)
        single = {x.opts[0] for x in self.flags if not (x.multiple or x.is_flag)}
        if twice := _repeated(args, single):
            flag, first, second = twice
            remedy = " To compare two models, pass --against." * (flag in ("--pred", "--score"))
            values = f", as {quote(first)} and {quote(second)}"
            may_be_secret = flag == "--webhook" or "://" in first + second
            raise InputError(
                f"{flag} is given twice{'' if may_be_secret else values}. Pass one.{remedy}"
            )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        given: dict[str, Any] = {
            name: list(value) or None if isinstance(value, tuple) else value
            for name, value in ctx.params.items()
        }
        for name in given.keys() & {self._argument, *_ADDRESSES}:
            given[name] = _without_passwords(given[name])
        self.action(given.pop(self._argument), Flags(**given))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = {self.paths.group: [(self.paths.metavar, self.paths.text)]}
        for flag in self.flags:
            groups.setdefault(flag.group, []).extend(filter(None, [flag.get_help_record(ctx)]))
        for title, lines in groups.items():
            with formatter.section(title):
                formatter.write_dl(lines)


def command(paths: Help, names: Collection[str]) -> Callable[[Action], Command]:
    return lambda action: Command(action, paths, names)


def _without_passwords(given: Sequence[str] | str | None) -> Sequence[str] | str | None:
    """It is done at once, so that nothing can show or store one by mistake."""
    if isinstance(given, str):
        return without_password(given)
    return given and list(map(without_password, given))


def _repeated(arguments: Sequence[str], single: set[str]) -> tuple[str, str, str] | None:
    """One of the flags that take a single value, if it was given two."""
    words, given = iter(arguments), dict[str, str]()
    for word in words:
        flag, mark, value = word.partition("=")
        if flag in single:
            value = value if mark else next(words, "")
            if given.setdefault(flag, value) != value:
                return flag, given[flag], value
    return None
