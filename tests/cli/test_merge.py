import pytest

from streamprc import (
    Confusion,
    LabelJoin,
    Probabilities,
    Publisher,
    ScoreCurve,
    Segmented,
    SetConfusion,
    load,
    save,
)
from streamprc._storage.files import save_with
from tests.cli.running import streamprc, write
from tests.cli.test_process import command
from tests.support import ROOT, batched

STORED = sorted((ROOT / "tests/storage/fixtures").glob("v*/*.json.gz"))
DAY = 86_400


def saved(path, x):
    save(x, path)
    return path


@pytest.mark.parametrize(
    ("counting", "reading"),
    [
        ("", ""),
        ("--weight t --pos-label 0 --by k", ""),
        ("--time t --window 1m --by k", ""),
        ("--time t --window 7", ""),
        ("--time t --every 1m --by k", "--every 1m"),
        ("--score t --threshold 100", ""),
    ],
)
def test_merged_shards_report_as_the_whole_log(tmp_path, counting, reading):
    rows = [f"{i % 2},{i % 3 > 0},{7 * i},{i % 5}" for i in range(60)]
    logs = [write(tmp_path / f"{i}.csv", "y_true,y_pred,t,k", *rows[i::3]) for i in range(3)]
    states = [log.with_suffix(".state") for log in logs]
    for log, state in zip(logs, states, strict=True):
        assert streamprc("report", log, counting, "--save", state).status == 0
    whole = streamprc("report", logs, counting, "--json --save", tmp_path / "whole")
    merged = streamprc("merge", states, reading, "--json --save", tmp_path / "merged")
    assert merged.counted == whole.counted
    assert load(tmp_path / "merged") == load(tmp_path / "whole")


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_every_kind_of_state_is_read(path):
    state = load(path)
    total = state.total() if isinstance(state, Segmented) else state
    total = total.at(0.5) if isinstance(total, ScoreCurve) else getattr(total, "champion", total)
    total = total.confusion() if isinstance(total, Probabilities) else total
    report = total.report().to_dict()
    found = streamprc("merge", path, "--json").json
    assert {key: found[key] for key in report} == report
    assert len(found["segments"]) == (len(state) if isinstance(state, Segmented) else 0)
    assert f"{total.n} rows" in streamprc("merge", path).words


@pytest.mark.parametrize("kind", ["score-curve", "set-confusion", "set-sizes"])
def test_every_kind_of_state_makes_a_page(kind, tmp_path):
    path = next(path for path in STORED if path.name.startswith(f"segmented-{kind}-history"))
    assert streamprc("merge", path, "--html", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text()
    assert 'id="segments"' in page
    assert ('id="curve"' in page) == (kind == "score-curve")


def test_publishers_directory_and_a_sinks_file_add_up(tmp_path):
    for tp in (1, 2):
        with Publisher(Confusion.from_counts(tp=tp), tmp_path / "fleet"):
            pass
    save_with(Confusion.from_counts(fn=1), tmp_path / "sink", {"spark": {"query": 3}})
    outcome = streamprc("merge", tmp_path / "fleet", tmp_path / "sink", "--fail-under recall=0.8")
    assert outcome.status == 1
    assert "recall is 0.75" in outcome.err


@pytest.mark.parametrize("joined", [False, True])
def test_state_of_a_stopped_monitor_reads_as_its_log_does(tmp_path, joined):
    log = write(tmp_path / "log.csv", "id,y_true,p,t", "1,True,0.9,5", "2,0,0.6,6", "3,1,0.1,7")
    flags = [
        "--score p --threshold 0.5 --time t",
        *(["--labels", log, "--id id --wait 7d"] * joined),
    ]
    state = tmp_path / "state"
    words = [word for x in flags for word in (x.split() if isinstance(x, str) else [x])]
    done = command("watch", "-", *words, "--state", state, input=log.read_bytes())
    assert done.returncode == 0, done.stderr
    merged, whole = (
        streamprc("merge", state, "--json"),
        streamprc("report --json", log, *flags),
    )
    assert merged.json == whole.json
    assert "would write over" in streamprc("merge", state, "--save", state).refusal


def test_file_of_a_join_is_read_once_it_is_closed(tmp_path):
    with LabelJoin(Confusion(), wait="1d", path=tmp_path / "join") as join:
        join.predict("a", 1, t=0)
        join.label("a", 1, t=1)
        assert "already open" in streamprc("merge", tmp_path / "join").refusal
    assert streamprc("merge", tmp_path / "join", "--json").json["n"] == 1


def test_a_target_that_was_saved_while_labels_were_awaited_is_provisional(tmp_path):
    join = LabelJoin(target := Confusion("1d"), wait="2h")
    join.predict_many(range(100), [1, 0] * 50, t=1_700_000_000)
    join.label_many(range(0, 100, 2), [1] * 50, t=1_700_000_001)
    save(target, path := tmp_path / "target.state")
    said = " ".join(streamprc("merge", path).out.split())
    assert "These were saved while other rows waited for a label." in said


def test_sum_may_be_saved_over_one_of_its_parts(tmp_path):
    total, today = (saved(tmp_path / name, Confusion.from_counts(tp=2)) for name in "ab")
    assert streamprc("merge", total, today, "--save", total).status == 0
    assert load(total) == Confusion.from_counts(tp=4)


def test_curve_is_read_at_a_threshold_with_its_panes_and_segments(tmp_path):
    by = Segmented(ScoreCurve(step="1d", pos_label="y"))
    by.update_many(["a", "a", "b"], ["y", "n", "y"], [0.9, 0.7, 0.6], t=[0, DAY, DAY])
    state = saved(tmp_path / "state", by)
    found = streamprc("merge", state, "--threshold 0.7 --every 1d --json").json
    assert [(step["precision"], step["recall"]) for step in found["series"]] == [(1, 1), (0, 0)]
    assert [(x["key"], x["recall"]) for x in found["segments"]] == [("b", 0), ("a", 1)]
    assert streamprc("merge", state, "--threshold 0.71234 --json").json["accuracy"] == 2 / 3
    binned = saved(tmp_path / "binned", batched(ScoreCurve(digits=3), [1], [0.7123]))
    assert "inside the bin" in streamprc("merge", binned, "--threshold 0.71234").refusal


@pytest.mark.parametrize(("template", "window"), [(Confusion(step="1d"), "1d"), (Confusion(9), 1)])
def test_window_narrows_the_total_and_the_segments(tmp_path, template, window):
    by = batched(Segmented(template), ["a", "a"], [1, 1], [0, 1], t=[0, DAY])
    for state in (by, by.total()):
        found = streamprc("merge", saved(tmp_path / "s", state), f"--window {window} --json").json
        assert (found["n"], found["accuracy"]) == (1, 1)
        assert all(segment["n"] == 1 for segment in found["segments"])


def test_pos_label_may_be_chosen_late(tmp_path):
    state = saved(tmp_path / "state", batched(Confusion(), [2, 3], [2, 2]))
    assert streamprc("merge", state, "--pos-label 2 --fail-under recall=1").status == 0
    assert streamprc("merge", state, "--pos-label 3 --fail-under recall=1").status == 1
    assert "labels are integers" in streamprc("merge", state, "--pos-label cat").refusal


def test_overflow_is_named_as_such(tmp_path):
    state = saved(tmp_path / "s", batched(Segmented(Confusion(), 1), [None, "b"], [1, 1], [0, 1]))
    keys = [segment["key"] for segment in streamprc("merge", state, "--json").json["segments"]]
    assert keys == [None, {"overflow": True}]
    assert "(overflow) 1.0000" in streamprc("merge", state).words


def test_what_cannot_be_merged_is_refused_by_name(tmp_path):
    plain, hour = saved(tmp_path / "plain", Confusion()), saved(tmp_path / "hour", Confusion("1h"))
    sets, log = saved(tmp_path / "sets", SetConfusion()), write(tmp_path / "log.csv", "y_true")
    assert "window=None and the other window='1h'" in streamprc("merge", plain, hour).refusal
    assert f"{sets} does not fit {plain}" in streamprc("merge", plain, sets).refusal
    assert "counted twice" in streamprc("merge", plain, plain).refusal
    assert "counted twice" in streamprc("merge", tmp_path, plain).refusal
    assert "log.csv" in streamprc("merge", log).refusal
    assert "ScoreCurve" in streamprc("merge", plain, "--threshold 0.5").refusal
    assert "one label a row" in streamprc("merge", sets, "--fail-under mcc=0").refusal


@pytest.mark.parametrize(
    ("shards", "flags"),
    [
        (["1,1 0,1", "1,1 unknown,0"], ""),
        (["true,true unknown,false", "1,1 0,1", "1.0,x"], "--pos-label 1"),
        (["1,1 x,0", "1.0,x 0.0,1.0"], "--by k"),
        (["1,.9 0,.1", "1,.1 0,.9 unknown,.1"], "--score y_pred --threshold 0.5 --pos-label 1"),
    ],
)
def test_shards_that_spell_labels_apart_report_as_the_whole_log(tmp_path, shards, flags):
    logs = [
        write(tmp_path / f"{i}.csv", "k,y_true,y_pred", *(f"7,{row}" for row in rows.split()))
        for i, rows in enumerate(shards)
    ]
    states = [log.with_suffix(".state") for log in logs]
    for log, state in zip(logs, states, strict=True):
        assert streamprc("report", log, flags, "--save", state).status == 0
    whole = streamprc("report", logs, flags, "--json --save", tmp_path / "whole")
    for order in states, states[::-1]:
        merged = streamprc("merge", order, "--json --save", tmp_path / "merged")
        assert merged.counted == whole.counted
        assert load(tmp_path / "merged") == load(tmp_path / "whole")
        assert merged.err.count("all are taken as text") == 1


def test_pos_label_finds_its_integer_among_words(tmp_path):
    state = saved(tmp_path / "s", batched(Confusion(), ["true", "x"], ["true", "true"]))
    assert "for the class true" in streamprc("merge", state, "--pos-label 1").words


@pytest.mark.parametrize(("positive", "other"), [("fraud", "fair"), (2, 3)])
def test_pos_label_of_a_curve_may_be_repeated_but_not_changed(tmp_path, positive, other):
    curve = batched(ScoreCurve(pos_label=positive), [positive, other], [0.9, 0.1])
    state = saved(tmp_path / "s", curve)
    assert streamprc("merge", state, f"--pos-label {positive} --json").json["accuracy"] == 1
    assert f"are for {positive!r}" in streamprc("merge", state, f"--pos-label {other}").refusal


@pytest.mark.parametrize(
    ("counting", "reading", "remedy"),
    [
        ("", "--every 1d", "--time COL --every 1d"),
        ("--time t --every 1d", "--every 2h --window 3h", "--time COL --every 1h"),
        ("--time t --window 1h", "--window 1d", "--time COL --every 1d"),
        ("--window 5", "--window 9", "--window 9"),
        ("", "--every 9", "--window 9"),
    ],
)
def test_state_too_coarse_names_the_flags_that_mend_it(tmp_path, counting, reading, remedy):
    log, state = write(tmp_path / "log.csv", "y_true,y_pred,t", "1,1,5"), tmp_path / "state"
    streamprc("report", log, counting, "--save", state)
    assert f"report LOG {remedy} " in streamprc("merge", state, reading).refusal
    streamprc("report", log, remedy.replace("COL", "t"), "--save", state)
    assert streamprc("merge", state, reading, "--json").json["n"] == 1


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (
            "--score p --threshold 0.8 --by a",
            "with --threshold 0.2, and the other with --threshold 0.8",
        ),
        ("--score p --threshold 0.2 --by b", "with --by a, and the other with --by b"),
        ("--score b --threshold 0.2 --by a", "with --score p, and the other with --score b"),
    ],
)
def test_reports_of_unlike_things_do_not_merge(tmp_path, other, difference):
    log = write(tmp_path / "log.csv", "y_true,p,a,b", "1,0.5,1,1")
    streamprc("report --score p --threshold 0.2 --by a --save", tmp_path / "one", log)
    streamprc("report", other, "--save", tmp_path / "other", log)
    assert difference in streamprc("merge", tmp_path / "one", tmp_path / "other").refusal


def test_a_state_that_knows_no_columns_merges_with_a_report_that_does(tmp_path):
    log = write(tmp_path / "log.csv", "y_true,p,a", "1,0.5,DE")
    streamprc("report --score p --threshold 0.2 --by a --save", tmp_path / "new", log)
    old = saved(tmp_path / "old", batched(Segmented(Confusion()), ["FR"], [1], [0]))
    for order in [old, tmp_path / "new"], [tmp_path / "new", old]:
        assert streamprc("merge --json", order).json["accuracy"] == 0.5
