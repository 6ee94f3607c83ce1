"""A table as plain text or HTML, in which users' labels stay text."""

import unicodedata
from typing import NamedTuple

from streamprc._input.labels import Label


def label_text(label: Label) -> str:
    """The label as it is; quoted and escaped if it would hide, or would move a terminal."""
    text = str(label)
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = [char for char in text if not unicodedata.combining(char)]
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


class TextTable(NamedTuple):
    """The first column holds names, and the others numbers."""

    head: list[str]
    body: list[list[str]]
    foot: list[list[str]]
    caption: str

    def text(self) -> str:
        rows = [self.head, *self.body, *self.foot]
        # One very long name must not pad every other line.
        widths = [min(max(map(_width, column)), 60) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                [name + " " * (widths[0] - _width(name)), *map(str.rjust, numbers, widths[1:])]
            ).rstrip()
            for name, *numbers in rows
        ]
        lines.insert(1 + len(self.body), "-" * len(lines[0]))
        return "\n".join([*lines, self.caption])

    def html(self) -> str:
        import html  # Its table of entities would add a millisecond to every import.

        def section(tag: str, rows: list[list[str]], cell: str) -> str:
            lines = (
                f'<tr><th style="text-align:left">{html.escape(name)}</th>'
                + "".join(f'<{cell} style="text-align:right">{x}</{cell}>' for x in numbers)
                + "</tr>"
                for name, *numbers in rows
            )
            rule = ' style="border-top:1px solid"' if tag != "thead" else ""
            return f"<{tag}{rule}>{''.join(lines)}</{tag}>"

        # The classes keep Jupyter from reading "$a$" in a label as mathematics.
        return (
            '<table class="tex2jax_ignore mathjax_ignore" style="border-collapse:collapse">'
            f'<caption style="caption-side:bottom">{self.caption}</caption>'
            + section("thead", [self.head], "th")
            + section("tbody", self.body, "td")
            + section("tfoot", self.foot, "td")
            + "</table>"
        )
