"""Whatever a file holds, reading it ends in rows or in the library's own error."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from streamprc import Error
from tests.logs.reading import batches
from tests.logs.test_json_and_parquet import parquet

SAMPLES = [
    b'y_true,y_pred,t,w,k\n1,0,2024-01-01 10:00,1.5,a\n"1",1,13/02/2024,"0,5",b\n',
    b'{"y_true":1,"y_pred":"0","t":1.5,"w":2,"k":"a"}\n{"y_true":true,"t":"1 May 2024","w":1}\n',
    parquet(y_true=["a", "b"], t=[1, 2], w=[0.5, 1.0], k=[1, 2]),
    b'{"columns":["y_true","w","k","t"],"data":[[0,[0.5,0.5],"a",1],[[0,1],{"1":1},2,2]]}',
    b'{"y_true":[0,1],"y_pred":[1,1],"w":[[0.5,0.5],[1,0]],"k":["a","b"],"t":5}\n' * 2,
]
PIECES = [*(bytes([byte]) for byte in b'\n\r\0\xff",;{}[]:-+.e%9 '), b"\\ud800", b"null", b"9" * 30]
LAYOUTS = [
    {"time": "t", "weight": "w", "by": ("k", "y_true"), "tz": "Asia/Tokyo"},
    {"pred": None, "score": "w", "threshold": 0.5, "id": ("k",)},
    {"time": "k", "weight": "k", "by": ("k",), "id": ("k",)},
    {"pred": None, "probs": ("w",), "factors": ("k", "t"), "bins": {"t": (1,)}},
    {"pred": None, "probs": ("w*", "t"), "against": "k"},
]
edits = st.tuples(st.floats(0, 1), st.integers(0, 3), st.sampled_from(PIECES) | st.binary())


@settings(max_examples=10 * settings().max_examples)
@given(st.sampled_from(SAMPLES), st.lists(edits, max_size=4), st.sampled_from(LAYOUTS))
def test_damaged_log_raises_nothing_else(data, changes, columns):
    for share, dropped, added in changes:
        place = int(share * len(data))
        data = data[:place] + added + data[place + dropped :]
    with suppress(Error):
        for rows in batches(data, **columns):
            assert len(rows.truth) == len(rows.pred) == len(rows)
