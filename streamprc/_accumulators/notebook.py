"""What a notebook shows."""

from collections.abc import Iterable, Mapping

from streamprc._scores.tables import TextTable, label_text

MOST_LINES = 30


def titled(subject: object, table: str) -> str:
    import html  # Its table of entities would add a millisecond to every import.

    name = html.escape(repr(subject))
    return f'<p class="tex2jax_ignore mathjax_ignore"><code>{name}</code></p>{table}'


def table(
    subject: object, name: str, lines: Iterable[tuple[object, Mapping[str, float]]], count: int
) -> str:
    """`lines` are some of `count`, each with the columns of an evaluation."""
    shown = list(lines)
    head = list(dict.fromkeys(column for _, columns in shown for column in columns))
    body = [
        [label_text(str(key)), *(_text(columns.get(x)) for x in head)] for key, columns in shown
    ]
    caption = f"{len(shown)} of {count:,}; to_pandas() has all" * (count > len(shown))
    return titled(subject, TextTable([name, *head], body, [], caption).html())


def _text(value: float | None) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
