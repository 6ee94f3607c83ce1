"""The lines of SVM-light and LIBSVM, such as `-1 qid:3 1:0.4 7:1`. Only the label is read."""

import re

import numpy as np
import pyarrow as pa

from streamprc._logs.layout import Layout
from streamprc._logs.rows import Fields, Parsed

SVMLIGHT = "0 1:0"  # stands for the header
_ROW = re.compile(r"[-+.,0-9eE]*+(?:\s++(?:qid|[0-9]++):[-+.0-9eE]++)++\s*+(?:#.*+)?\s*+")


def is_svmlight(layout: Layout, line: str, following: str) -> bool:
    """A comment may come first, or a row that has no features."""
    if not layout.no_header or list(layout.flags()) != ["1"]:
        return False
    is_bare = line.startswith("#") or len(line.split()) == 1
    return bool(_ROW.fullmatch(line) or (is_bare and _ROW.fullmatch(following)))


class SvmLight:
    def __init__(self, layout: Layout) -> None:
        self._keeps_blanks = layout.in_order

    def parse(self, data: bytes, line: int, final: bool) -> Parsed:
        texts = data.split(b"\n")[:-1]
        labels = {
            number: _label(text)
            for number, text in enumerate(texts, line)
            if not text.startswith(b"#") and (self._keeps_blanks or text.strip())
        }
        column = pa.array(labels.values(), pa.string())
        return Parsed(Fields({"1": column}, np.array(list(labels), np.int64)), len(texts))


def _label(text: bytes) -> str:
    """A row of no labels starts with its features."""
    first = text.split(None, 1)[0] if text.strip() else b""
    return "" if b":" in first else first.removeprefix(b"+").decode()
