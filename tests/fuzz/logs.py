"""Any bytes read as a log give well-formed rows or a streamprc.Error. Byte 0 picks the options."""

import gzip
import io
from contextlib import suppress

import atheris
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from tests.fuzz.runner import run

with atheris.instrument_imports(include=["streamprc._logs"]):
    from streamprc import Error
    from streamprc._logs import files
    from streamprc._logs.layout import Layout
    from streamprc._logs.values.columns import Values
    from streamprc._logs.values.memory import Memory

LAYOUTS = [
    Layout(truth="y", pred="p"),
    Layout(truth="y", pred="p", weight="s", time="t", by=("k",)),
    Layout(truth="y", score="s", threshold=0.5, time="t", tz="Europe/Berlin", id=("k",)),
    Layout(truth="y", pred="p", time="t", time_format="%d/%m/%Y %H:%M", encoding="cp1252"),
    Layout(truth="log.y", pred="log.p[0]", against="log.p[1]", by=("k",), ignore=("-100",)),
    Layout(truth="1", score="3", threshold=0.5, no_header=True, na=("NA",), decimal=","),
    Layout(truth="y", pred="p", multilabel=True, label_separator="|"),
]
TIMES = ["2024-03-31T02:30:00+01:00", "2024-03-01", "13/01/2024 10:00", "1 Feb 2024", "1700000000"]


def target(data):
    small, number = divmod(data[0] if data else 0, len(LAYOUTS))
    layout, files._BLOCK = LAYOUTS[number], 32 if small % 2 else 4096
    log = files.Log(io.BufferedReader(io.BytesIO(data[1:])), "log", Values(layout, Memory()))
    with suppress(Error):
        for rows in map(log.rows, log.fields()):
            assert len(rows.truth.to_pylist()) == len(rows.pred.to_pylist()) == len(rows)
            assert rows.time is None or not np.isnat(rows.time).any()
            assert rows.weight is None or (np.isfinite(rows.weight) & (rows.weight >= 0)).all()


def logs():
    for t in TIMES:
        yield f'y,p,s,t,k\n1,0,0.25,{t},DE\nTrue,"1",1,{t},"é,\n"""\n,1,1e-3,{t},\n'.encode()
        yield f"\ufeffsep=;\r\nA title\r\n\r\nY; P;s;t;k\r\n1;0;0,25;{t};a\r\n;;;;\r\n".encode()
        yield f'{{"y":1,"p":true,"s":0.5,"t":"{t}","k":[1]}}\n{{"y":null,"x":NaN}}\n'.encode()
    yield b'[{"y":["a"],"p":"a|b","k":1,"log":{"y":1,"p":[1,0]}}, {"y":[],"p":null}]'
    yield b'{"log":"{\\"y\\":-100,\\"p\\":[1,0]}\\n","stream":"stdout","k":"a"}\n'
    yield b'2024-03-01T10:00:00.0Z stdout F {"log":{"y":1,"p":[1,0]},"k":"a"}\n'
    yield b"1 0 0,25\nNA  1 0,5\n"
    yield gzip.compress(b"y\tp\ts\tt\tk\n1\t1\t1\t1700000000000\tx\n")
    table = pa.table({"y": [1], "p": [True], "s": [0.5], "t": [1.7e9], "k": ["x"]})
    table = table.append_column("log", [[{"y": 1, "p": [1, 0]}]])
    parquet.write_table(table, sink := io.BytesIO())
    yield sink.getvalue()


if __name__ == "__main__":
    run("logs", target, [bytes([i]) + log for log in logs() for i in range(len(LAYOUTS))])
