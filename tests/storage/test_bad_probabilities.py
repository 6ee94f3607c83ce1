"""A record of probabilities whose items no rows can have given."""

import gzip
import json

import pytest

from streamprc import Probabilities, StateError, dumps, loads
from tests.support import fed


@pytest.mark.parametrize("window", [None, 5])
@pytest.mark.parametrize(
    ("column", "at", "value"),
    [
        ("kind", 0, 1),  # no form
        ("kind", 1, 2),  # no rank
        ("kind", -1, 6),
        ("value", 2, 6 << 7),  # a seventh digit
        ("value", -1, 7 << 7),  # a bin of no grid
        ("first", -1, 4),  # a fourth label
        ("score", -1, 0),
        ("score", 0, 5),
    ],
)
def test_an_impossible_item_is_refused(window, column, at, value):
    record = json.loads(gzip.decompress(dumps(fed(Probabilities(window), (1, [0.2, 0.7, 0.1])))))
    record["items"][column][at] = value
    with pytest.raises(StateError, match="impossible"):
        loads(gzip.compress(json.dumps(record).encode()))
