"""Bytes as text, for whole and followed files alike.

Text is held as UTF-8, which Arrow and msgspec read without a copy. A byte that the encoding
does not allow is kept as a surrogate, so that only its own line is lost.
"""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from streamprc._logs.layout import UTF8

_SURROGATE = re.compile(rb"\xed[\xa0-\xbf]")


def decode(pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Every line end becomes a line feed. Files joined end to end have a byte-order mark each."""
    characters = codecs.getincrementaldecoder(encoding)("surrogateescape")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    for piece in chain(pieces, [b""]):
        is_between_characters = encoding == UTF8 and decoder.getstate() == (b"", 0)
        if piece and is_between_characters and piece.isascii() and b"\r" not in piece:
            yield piece  # Decoding would only copy it twice, for a tenth of the time to read CSV.
        elif text := decoder.decode(piece, final=not piece).replace("\ufeff", ""):
            yield text.encode(errors="surrogatepass")


def has_bad_bytes(text: bytes) -> bool:
    return b"\xed" in text and _SURROGATE.search(text) is not None


def rejoined(parts: Iterable[bytes]) -> str:
    """One text, from parts that may have been cut inside a character. Raises `UnicodeError`."""
    kept = b"".join(parts).decode(errors="surrogatepass")
    return kept.encode(errors="surrogateescape").decode()


def wrong_encoding(encoding: str) -> str:
    return (
        f"the text is not {encoding}. Name its encoding, such as --encoding cp1252 or utf-16. "
        "If it is not text, save it as CSV, JSON Lines or Parquet."
    )
