"""Ids as text, from one column or several."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._logs.values.labels import NESTED, label_text


def id_texts(column: pa.Array) -> pa.Array:
    """Null where empty. pandas writes 7 as 7.0 in a column that has gaps."""
    if pa.types.is_floating(column.type):
        column = pa.array(map(label_text, column.to_pylist()), pa.string())
    texts = column.cast(pa.string())
    if not (is_plain := _is_plain(texts)):
        texts = pc.utf8_trim_whitespace(texts)
    if pc.any(pc.ends_with(texts, ".0")).as_py():
        texts = pc.replace_substring_regex(texts, r"^([0-9]+)\.0$", r"\1")
    if is_plain:
        return texts
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        composed = [text and unicodedata.normalize("NFC", text) for text in texts.to_pylist()]
        texts = pa.array(composed, pa.string())
    return pc.if_else(pc.or_(pc.equal(texts, ""), pc.starts_with(texts, NESTED)), None, texts)


def _is_plain(texts: pa.Array) -> bool:
    """Whether each has some visible ASCII and nothing else, which its bytes are quick to show."""
    if texts.null_count or not len(texts):
        return False
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32)[texts.offset :][: len(texts) + 1]
    if (starts[1:] == starts[:-1]).any():
        return False
    return bool(np.frombuffer(data, np.int8)[starts[0] : starts[-1]].min() > ord(" "))


def joined_ids(parts: Sequence[pa.Array]) -> pa.Array:
    """Bars join the parts. One inside a part is escaped, so that no two ids become the same."""
    if len(parts) == 1:
        return parts[0]
    escaped = [pc.replace_substring(part, "\\", "\\\\") for part in parts]
    escaped = [pc.replace_substring(part, "|", "\\|") for part in escaped]
    return pc.binary_join_element_wise(*escaped, "|")
