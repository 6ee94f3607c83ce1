"""Logs as people have them give the flat file's counts, from `report` and `watch` alike."""

import csv
import io
import json
import re
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from streamprc._logs import files
from tests.cli.running import streamprc, write
from tests.cli.test_one_answer import flags
from tests.cli.watch.driving import append, counts_in, jsonl, recount, sample_rows
from tests.support import ROOT

ROWS = sample_rows(40)
WANTED = recount(ROWS)
TIME = "2024-01-01T00:00:00.123456789Z"


def lines(form, first=""):
    return first + "".join(form.format(n=n, **row) + "\n" for n, row in enumerate(ROWS, 1))


def table(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def printed():
    """With a service's other lines, and each row cut in two as a long one would be."""
    for row in ROWS:
        yield "stderr", 'INFO "GET /healthz" 200', True
        yield "stdout", json.dumps({"level": "info", "id": 1}), True
        yield "stdout", json.dumps(row)[:20], False
        yield "stderr", "", True
        yield "stdout", json.dumps(row)[20:], True


DOCKER = jsonl({"log": x + "\n" * ends, "stream": s, "time": TIME} for s, x, ends in printed())
CRI = "".join(f"{TIME} {stream} {'PF'[ends]} {x}\n" for stream, x, ends in printed())
NESTED = [{"gold": {"Class": r["y_true"]}, "out": [{"a.b": r["y_pred"]}, None]} for r in ROWS]
PATHS = {"truth": "gold.class", "pred": "out[0].a.b"}
IN_TEXT = {"truth": "value.gold.class", "pred": "value.out[-2].a.b"}
TEXTS = {
    "nested": (jsonl(NESTED), PATHS),
    "nested unevenly": (jsonl([{"gold": None}, {"gold": 3}, *NESTED]), PATHS),
    "one path inside another": (
        jsonl({"a": {"b": r["y_true"], "c": [r["y_pred"]]}} for r in ROWS),
        {"truth": "a.b", "pred": "a.c[0]"},
    ),
    "JSON in JSON": (jsonl({"value": json.dumps(x)} for x in NESTED), IN_TEXT),
    "JSON in CSV": (table(["key", "value"], ([1, json.dumps(x)] for x in NESTED)), IN_TEXT),
    "Docker": (DOCKER, {}),
    "Docker by path": (DOCKER, {"truth": "log.y_true", "pred": "log.y_pred", "time": "time"}),
    "CRI": (CRI, {"time": "t"}),
    "no header": (lines("{y_true},{y_pred}", "\ufeff"), {"no_header": True}),
    "no header, by number": (
        lines("{n};0,5;{y_pred};{y_true}"),
        {"no_header": True, "truth": "4", "pred": "3"},
    ),
    "no header, spaces": (lines("{y_true}  {y_pred} "), {"no_header": True}),
    "spaces": (lines('"   {y_true} {y_pred}\n', "token y_true  y_pred\n"), {}),
    "a title that names the columns": (
        lines("{y_true},{y_pred}", "y_true and y_pred\ny_true,y_pred\n"),
        {},
    ),
    "R's row names": (lines('"{n}",{y_true},{y_pred}', '"y_true","y_pred"\n'), {}),
    "R's write.table": (lines('"{n}" "a b" {y_true} {y_pred}', '"x" "y_true" "y_pred"\n'), {}),
    "TSV with stray quotes": (lines('"so {n}\t{y_true}\t{y_pred}', "x\ty_true\ty_pred\n"), {}),
    "Spark's quotes": (lines(r'"say \"hi\", ok",{y_true},{y_pred}', "x,y_true,y_pred\n"), {}),
    "a header of two lines": (
        lines("{y_true},{y_pred},a", 'y_true,y_pred,"note\r\nfield"\r\n'),
        {},
    ),
    "lists of columns": (lines("[{y_true}, {y_pred}]"), {"no_header": True}),
    "a rule under the header": (
        lines("| {y_true} | {y_pred} |", "| y_true | y_pred |\n|---|:---:|\n"),
        {},
    ),
    "NumPy's header": (lines("{y_true} {y_pred}", "# y_true y_pred\n"), {}),
    "pandas' index": (lines("{n}  {y_true}  {y_pred}", "   y_true  y_pred\n"), {}),
    "spaces and quotes": (lines('"New York" {y_true} {y_pred}', "x y_true y_pred\n"), {}),
    "a logger's prefix": (CRI.replace(' {"id"', ' INFO:root:{"id"'), {}),
    "a progress bar": (CRI.replace("200", "\r50%\r100%"), {}),
    "padding": (
        lines("{y_true},{y_pred}\n-100.0,{y_pred}", "y_true,y_pred\n"),
        {"ignore": ["-100"]},
    ),
}


@pytest.mark.parametrize(("text", "options"), TEXTS.values(), ids=TEXTS)
def test_each_way_of_writing_gives_the_same_counts(
    stepped, tmp_path, monkeypatch, capsys, text, options
):
    append(log := tmp_path / "log", text)
    whole = streamprc("report --json", log, flags(options)).json
    assert counts_in(whole) == WANTED
    monkeypatch.setattr(files, "_BLOCK", 300)
    assert streamprc("report --json", log, flags(options)).json == whole
    # A last line whose quote is open waits for one that may close it.
    monkeypatch.setattr("streamprc._sources.follow.blocks.QUOTE_SECONDS", 0)
    live, pieces = write(tmp_path / "live"), text.splitlines(keepends=True)
    for piece in pieces[:10], pieces[10:]:
        append(live, "".join(piece))
        watch = stepped(live, tmp_path / "state", **options)
        watch.catch_up()
        watch.stop()
    watch = stepped(live, tmp_path / "state", **options)
    assert watch.report() == whole
    assert not capsys.readouterr().err
    watch.stop()


@pytest.mark.parametrize(
    "text", [json.dumps(NESTED, indent=1), json.dumps([*NESTED, {"x": float("nan")}])]
)
def test_a_json_array_is_read_up_to_a_limit(tmp_path, monkeypatch, text):
    log = write(tmp_path / "log.json", text)
    assert counts_in(streamprc("report --json", log, flags(PATHS)).json) == WANTED
    monkeypatch.setattr(files, "MAX_ARRAY", 100)
    assert "a JSON array is held whole" in streamprc("report", log).refusal


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "docker"])
def test_a_missing_column_is_refused_with_the_paths_that_are_there(tmp_path, kind):
    log = tmp_path / "log"
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(NESTED), log)
    else:
        wrapped = ({"log": json.dumps(x) + "\n", "stream": "stdout", "time": TIME} for x in NESTED)
        append(log, jsonl(NESTED if kind == "jsonl" else wrapped))
    assert "'gold.Class', 'out[0].a.b'" in streamprc("report --truth gold.nope", log).refusal


def test_parquet_is_followed_into_structs_lists_maps_and_text(tmp_path):
    columns = {
        "gold": [x["gold"] for x in NESTED],
        "out": [x["out"] for x in NESTED],
        "value": list(map(json.dumps, NESTED)),
        "bytes": [json.dumps(x).encode() for x in NESTED],
        "probs": [[1 - r["y_pred"], float(r["y_pred"])] for r in ROWS],
        "tags": pa.array([[("k", r["y_pred"])] for r in ROWS], pa.map_(pa.string(), pa.int8())),
        "exact": pa.array([Decimal(r["y_true"]) for r in ROWS], pa.decimal128(38, 10)),
    }
    pq.write_table(pa.table(columns), log := tmp_path / "log.parquet")
    scored = {"truth": "exact", "score": "probs[1]", "threshold": 0.5}
    for options in (
        PATHS,
        IN_TEXT,
        IN_TEXT | {"truth": "bytes.gold.class"},
        scored,
        {"truth": "exact", "pred": "tags.k"},
    ):
        assert counts_in(streamprc("report --json", log, flags(options)).json) == WANTED


def test_sparks_timestamps_are_instants_whatever_the_zone(tmp_path):
    rows = pa.table({"y_true": [1], "y_pred": [1], "t": [datetime(2024, 1, 1, 12, tzinfo=UTC)]})
    pq.write_table(rows, log := tmp_path / "log", flavor="spark", store_schema=False)
    found = streamprc("report --json --time t --every 1h --tz Asia/Tokyo", log).json
    assert found["series"][0]["start"] == "2024-01-01T12:00:00+00:00"


@pytest.mark.parametrize("kind", ["parquet", "jsonl", "csv"])
def test_a_directory_is_one_log_and_its_folders_are_columns(stepped, tmp_path, kind):
    flat, root = write(tmp_path / "flat", jsonl(ROWS)), tmp_path / "logs"
    for land in "DE", "FR", "US":
        (folder := root / f"land={land}" / "note=a%2Fb").mkdir(parents=True)
        own = [{x: r[x] for x in ("y_true", "y_pred")} for r in ROWS if r["land"] == land]
        if kind == "parquet":
            pq.write_table(pa.Table.from_pylist(own), folder / "part-0")
        else:
            text = table(own[0], (r.values() for r in own))
            append(folder / "part-0", jsonl(own) if kind == "jsonl" else text)
        for name in "_SUCCESS", ".part-0.crc", "README.md":
            write(folder / name, "no log")
    wanted = streamprc("report --json --by land", flat).json
    assert streamprc("report --json --by land", root).json == wanted
    assert streamprc("report --json --by land", f"{root}/*/*/part-*").json == wanted
    assert streamprc("report --json --by note", root).json["segments"][0]["key"] == "a/b"
    if kind != "parquet":
        assert stepped(root, by=["land"]).report() == wanted
    (root / "latest").symlink_to(folder / "part-0")
    assert streamprc("report --json --by land", root).json == wanted
    (root / "_delta_log").mkdir()
    assert "a Delta table" in streamprc("report", root).refusal


def test_labels_are_matched_by_position(stepped, tmp_path):
    log = write(tmp_path / "log", *(row["y_pred"] for row in ROWS), "", "")
    labels = write(tmp_path / "labels", *(row["y_true"] for row in ROWS))
    assert "--no-header" in (refusal := streamprc("report", log).refusal)
    assert "--in-order" in refusal
    command = "report --json --no-header --in-order", log, "--labels", labels
    assert counts_in(streamprc(*command).json) == WANTED
    watch = stepped(log, labels=str(labels), no_header=True, in_order=True)
    assert counts_in(watch.report()) == WANTED
    for count in 39, 43:
        write(labels, *[1] * count)
        assert f"the labels have {count}" in streamprc(*command).refusal


@pytest.mark.parametrize(
    ("truths", "predictions", "more", "accuracy"),
    [
        ("\ncat\ndog\nbird\n", "cat\ncat\ndog\n\n", "", 2 / 3),
        ("shirt, red\nshirt, blue\n", "shirt, blue\nshirt, red\n", "", 0),
        ("1\n0\n", "0,9\n0,2\n", "--score 1 --threshold 0.5 --decimal ,", 1),
        ("[1, 1, 0, 0]", "[\n1,\nnull,\n0,\n0\n]", "", 3 / 4),
        ("[UNK]\na\n", "[UNK]\nb\n", "", 1 / 2),
        ('[["a"], ["a", "b"]]', '["a"]\n["b"]\n', "--multilabel", 1 / 2),
    ],
)
def test_a_lone_column_keeps_each_value_whole_and_in_its_place(
    tmp_path, truths, predictions, more, accuracy
):
    append(log := tmp_path / "log", predictions)
    append(labels := tmp_path / "labels", truths)
    found = streamprc("report --json --no-header --in-order", more, log, "--labels", labels).json
    assert found["accuracy"] == accuracy


@pytest.mark.parametrize(
    ("text", "more", "said"),
    [
        (f'{TIME} {{"y_true": 1, "y_pred": 1}}', "", "JSON after a prefix"),
        ('{"data": [{"y_true": 1, "y_pred": 1}]}', "", "save it as a JSON array"),
        ('{"y_true": [1, 0], "y_pred": [1, 0]}', "", "read as a batch"),
        ("y_true,y_pred\n1,1", "--no-header", "leave out --no-header"),
        ("y_true,y_pred\na;b,a\n,", "--label-separator ;", "Passed over: 1 line"),
        ("ts y_true y_pred\n2024-03-25 10:00:00 1 1", "", "the row has 4 fields"),
    ],
)
def test_a_shape_that_is_unclear_is_named(tmp_path, text, more, said):
    assert said in streamprc("report --json", write(tmp_path / "log", text), more).err


def test_an_empty_or_bad_line_keeps_its_position(stepped, tmp_path):
    log, labels = (
        write(tmp_path / "log", "y_pred", 1, "", "0.5", 0),
        write(tmp_path / "l", "y_true", 1, 1, 1, 0),
    )
    watch = stepped(log, labels=str(labels), in_order=True)
    assert counts_in(watch.report()) == {0: (1, 0, 0), 1: (1, 0, 1)}


SETS = [({"a", "b"}, {"b"}), (set(), {"c"}), ({"c"}, set()), ({"a", "c"}, {"c", "a"})]
SET_TEXTS = [
    (
        jsonl(
            {"y_true": sorted(t), "y_pred": dict.fromkeys(p, True) | {"z": False}} for t, p in SETS
        ),
        {"multilabel": True},
    ),
    (table(["y_true", "y_pred"], ([list(t), p] for t, p in SETS)), {"multilabel": True}),
    (
        table(
            ["y_true", "y_pred"], (["|".join(sorted(t)), " | ".join(sorted(p))] for t, p in SETS)
        ),
        {"label_separator": "|"},
    ),
]


@pytest.mark.parametrize(("text", "options"), SET_TEXTS, ids=["JSON", "pandas", "joined"])
def test_rows_of_several_labels(stepped, tmp_path, text, options):
    append(log := tmp_path / "log", text)
    found = streamprc("report --json --every 2", log, flags(options)).json
    truth, predicted = map(
        MultiLabelBinarizer(classes=list("abc")).fit_transform, zip(*SETS, strict=True)
    )
    for average in "micro", "macro", "samples":
        assert found[average]["f1"] == pytest.approx(
            metrics.f1_score(truth, predicted, average=average)
        )
    assert stepped(log, every="2", **options).report() == found
    unaware = streamprc("report", log)
    assert flags(options)[0].partition("=")[0] in unaware.words + unaware.err


def test_indicators_are_not_taken_for_sets(tmp_path):
    log = write(tmp_path / "log", '{"y_true": [0, 1, 0], "y_pred": [1, 0, 0]}')
    assert "a row of indicators" in streamprc("report --multilabel", log).refusal


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Sao_Paulo"]
)
@pytest.mark.parametrize("unit", ["day", "week", "month"])
def test_steps_follow_the_calendar_across_changes_of_the_clocks(stepped, tmp_path, zone, unit):
    times = [datetime(2017, 9, 20, tzinfo=UTC) + timedelta(minutes=53 * n) for n in range(1300)]
    log = write(tmp_path / "log", "t,y_true,y_pred", *(f"{t.isoformat()},1,1" for t in times))
    wanted = {}
    for day in (t.astimezone(ZoneInfo(zone)).date() for t in times):
        start = day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[unit])
        wanted[str(start)] = wanted.get(str(start), 0) + 1
    options = {"time": "t", "tz": zone, "every": unit}
    found = streamprc("report --json --save", tmp_path / "state", log, flags(options)).json
    assert {step["start"][:10]: step["n"] for step in found["series"]} == wanted
    assert stepped(log, **options).report() == found
    assert (
        streamprc("merge --json", tmp_path / "state", f"--every {unit} --tz {zone}").json == found
    )


def test_since_and_until_are_in_the_users_zone(stepped, tmp_path):
    log = write(
        tmp_path / "log", "t,y_true,y_pred", *(f"0{d}/03/2024 00:00,1,1" for d in range(1, 6))
    )
    options = {"time": "t", "time_format": "%d/%m/%Y %H:%M", "tz": "Asia/Tokyo"}
    options |= {"since": "2024-03-02", "until": "04/03/2024 00:00"}
    assert streamprc("report --json", log, flags(options)).json["n"] == 2
    assert stepped(log, **options).report()["n"] == 2
    for unclear in "soon", "2024", "202403":
        assert "Pass a time" in streamprc("report --time t --since", unclear, log).refusal


@pytest.mark.parametrize(
    ("rows", "more", "note"),
    [
        (["2024-03-04 08:00,1,1"], "--tz Asia/Tokyo --every 1d", "pass --every day"),
        (["2024-10-27 02:10,1,1"], "--tz Europe/Paris", "The clocks went back on 2024-10-27"),
        (["45355.5,1,1"], "--every 1d", "pass --time-format excel"),
        (["1,-100,1", "1,1,1"], "", "pass --ignore -100"),
        (["1,1,1", "1,0,error", "1,0,0"], "", "'error' is counted as not 1"),
    ],
)
def test_what_may_be_misread_gets_a_note(tmp_path, rows, more, note):
    log = write(tmp_path / "log", "t,y_true,y_pred", *rows)
    assert note in " ".join(streamprc("report --json --time t", more, log).json["notes"])


def test_a_spreadsheets_days_and_amounts(tmp_path):
    log = write(
        tmp_path / "log", "t,y_true,y_pred,w", "45355.5,1,1,$30.00", '45356.5,1,0,"$1,000.00"'
    )
    found = streamprc("report --json --time t --time-format excel --every day --weight w", log).json
    assert [step["start"][:10] for step in found["series"]] == ["2024-03-04", "2024-03-05"]
    assert found["accuracy"] == 30 / 1030


def test_a_stray_word_does_not_turn_the_scores_macro(tmp_path):
    log = write(tmp_path / "log", "y_true,y_pred", "1,1", *["1,0"] * 9, *["0,0"] * 30, "0,error")
    assert "recall is 0.1," in streamprc("report --fail-under recall=0.3", log).err


def test_a_flag_given_twice_is_refused_unless_it_agrees(tmp_path):
    log = write(tmp_path / "log", "y_true,a,b", "1,1,0")
    assert "--pred is given twice" in streamprc("report --pred a --pred=b", log).refusal
    assert streamprc("report --pred a --pred a", log).status == 0
    assert "limit of 32 steps" in streamprc("report --pred", "a." * 40 + "a", log).refusal


def test_the_recipes_for_kafka_and_sagemaker(tmp_path):
    recipes = dict(
        re.findall(
            r"\| (A Kafka|SageMaker).*\| `(.*)` \|", (ROOT / "docs/reference/logs.md").read_text()
        )
    )
    dump, capture, truth = [], [], []
    for row in ROWS:
        payload = json.dumps({"label": row["y_true"], "guess": row["y_pred"]})
        dump.append({"topic": "a", "ts": 1000 * row["t"], "key": None, "payload": payload})
        output = {"endpointOutput": {"data": f"{0.2 + 0.6 * row['y_pred']}\n", "encoding": "CSV"}}
        capture.append(
            {"captureData": output, "eventMetadata": {"eventId": "x", "inferenceId": row["id"]}}
        )
        truth.append(
            {
                "groundTruthData": {"data": str(row["y_true"])},
                "eventMetadata": {"eventId": row["id"]},
            }
        )
    (tmp_path / "truth").mkdir()
    append(tmp_path / "truth" / "00.jsonl", jsonl(truth))
    with chdir(tmp_path):
        for name, rows in ("A Kafka", dump), ("SageMaker", capture):
            log = write(tmp_path / "log", jsonl(rows))
            assert counts_in(streamprc("report --json", log, recipes[name]).json) == WANTED
