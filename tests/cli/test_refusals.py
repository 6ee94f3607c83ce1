import pytest

from streamprc._counts.labels import MAX_CLASSES
from streamprc._pipeline import planning
from tests.cli.running import pairs_log, streamprc, write


@pytest.fixture
def log(tmp_path):
    """Precision 0.5, recall 1."""
    return write(tmp_path / "log.csv", "y_true,y_pred,t,name", "1,1,0,a", "0,1,999999,b")


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ("--fail-under recall=1 --fail-under precision=0.5", 0, ""),
        ("--fail-under recall=1 --fail-under F1=0.7", 1, "f1 is 0.6667, under the floor of 0.7"),
        ("--fail-under f1=0.66668", 1, "f1 is 0.666666"),
        ("--fail-under recall=0.6 --average macro", 1, "recall is 0.5"),
        ("--fail-under recall=0 --window 1", 1, "recall is undefined"),
        ("--fail-under accuracy=0.5", 0, ""),
        ("--score y_pred --threshold 1 --fail-under roc_auc=0.6", 1, "roc_auc is 0.5"),
    ],
)
def test_fail_under_sets_the_status_and_the_report_is_still_printed(log, flags, status, said):
    outcome = streamprc("report", log, flags)
    assert outcome.status == status
    assert said in outcome.err
    assert "precision" in outcome.out


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("--score y_pred", "--score needs --threshold"),
        ("--threshold 0.5", "--threshold needs --score"),
        ("--score t --threshold nan", "finite"),
        ("--score t --threshold 1 --pred y_pred", "Pass one of them"),
        ("--score t --threshold 1 --truth name", "line 2: name is 'a', so it is not clear"),
        ("--labels x", "--labels needs --id"),
        ("--window 1h", "needs --time"),
        ("--every 1d", "needs --time"),
        ("--window soon", "Pass a number of rows"),
        ("--window 0", "--window is 0"),
        ("--time t --window 5 --every 1d", "both be durations"),
        ("--time t --window 5 --step 1m", "--step is for a time window"),
        ("--time t --window 1h --step 7m", "does not divide"),
        ("--time t --window 1h --step 7", "--step is '7'"),
        ("--time t --every 1s", "1,000,000 points from 1970-01-01 to 1970-01-12 13:46:39"),
        ("--time t --tz Mars/Olympus", "--tz is 'Mars/Olympus'"),
        ("--time t --tz ../x", "--tz is '../x'"),
        ("--time t --time-format %Q", "--time-format"),
        ("--encoding rot13", "--encoding is 'rot13'"),
        ("--average mean", "Pass one of: binary"),
        ("--average binary --truth name --pred name", "Pass --pos-label"),
        ("--fail-under recall", "from 0 to 1"),
        ("--fail-under recall=80", "from 0 to 1"),
        ("--fail-under speed=1", "The scores are"),
        ("--fail-under roc_auc=0.5", "pass --score"),
        ("--html --json", "'--html' requires an argument"),
        ("--by --pred=y_pred", "'--by' requires an argument"),
        ("--probs a.*", "A pattern matches only whole columns"),
        ("--by=", "--by is empty"),
        ("--html nowhere/page.html", "no such directory"),
        ("missing.csv", "missing.csv: No such file"),
        ("nowhere/*.csv", "No file matches"),
        ("- -", "only once"),
    ],
)
def test_bad_arguments_get_one_line_and_status_2(log, flags, remedy):
    assert remedy in streamprc("report", log, flags).refusal


@pytest.mark.parametrize("flag", ["--html", "--save"])
def test_log_is_not_written_over(log, flag):
    before = log.read_bytes()
    assert "would write over" in streamprc("report", log, flag, log).refusal
    assert log.read_bytes() == before


def test_nothing_is_written_when_a_later_log_is_bad(log, tmp_path):
    bad, state = write(tmp_path / "bad.csv", "y_true,y_pred", "1"), tmp_path / "state"
    assert "bad.csv, line 2" in streamprc("report", log, bad, "--save", state).refusal
    assert not state.exists()


def test_empty_file_is_refused_unless_another_has_rows(log, tmp_path):
    empty = write(tmp_path / "empty.csv")
    assert "nothing in it" in streamprc("report", empty).refusal
    assert streamprc("report", empty, log, "--json").json["n"] == 2


def test_header_alone_is_a_log_of_no_rows(tmp_path):
    log, page = write(tmp_path / "log.csv", "y_true,y_pred,t"), tmp_path / "page.html"
    outcome = streamprc("report", log, "--time t --every 1d --by t --html", page)
    assert outcome.status == 0
    assert "log.csv 0 rows." in outcome.words
    assert streamprc("report", log, "--every 5 --fail-under f1=0").status == 1


def test_segments_are_counted_up_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "MAX_SEGMENTS", 50)
    rows = [f"1,1,{key}" for key in range(51)]
    log = write(tmp_path / "log.csv", "y_true,y_pred,k", *rows)
    assert "more segments than the limit" in streamprc("report", log, "--by k").refusal
    write(log, "y_true,y_pred,k", *rows[1:])
    assert len(streamprc("report", log, "--by k --json").json["segments"]) == 50


def test_ids_taken_for_labels_are_refused(tmp_path):
    log = pairs_log(tmp_path, " ".join(f"{i},0" for i in range(MAX_CLASSES + 1)))
    assert "limit of 100,000 classes" in streamprc("report", log).refusal
    assert "points" in streamprc("report", log, "--truth y_pred --every 1").refusal


@pytest.mark.parametrize(("t", "note"), [("2999-01-01", "in the future"), ("45000.5", "Unix time")])
def test_unlikely_newest_time_gets_a_note(tmp_path, t, note):
    log = write(tmp_path / "log.csv", "y_true,y_pred,t", f"1,1,{t}")
    assert note in streamprc("report", log, "--time t --window 1d").words


def test_a_failure_that_nobody_foresaw_is_one_line_and_no_missed_floor(tmp_path, monkeypatch):
    def fail(*_):
        raise ZeroDivisionError("division by zero")

    monkeypatch.setattr("streamprc._pipeline.runner.Runner.step", fail)
    assert (
        "ZeroDivisionError" in streamprc("report", write(tmp_path / "log", "y_true,y_pred")).refusal
    )
