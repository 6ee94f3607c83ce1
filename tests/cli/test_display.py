import re
from datetime import date, timedelta

import pytest

from streamprc._render.terminal import MOST_CLASSES
from tests.browser import PHONE, chromium, tab
from tests.cli.running import pairs_log, streamprc, write

AWKWARD = ["[bold]x[/nothing]", "\x1b[2Jx", ":smile:", "<script>alert(1)</script>", "$a^$"]


@pytest.fixture
def outage(tmp_path):
    """Sixty days; nothing is found on days 20 to 39, and day 50 has no rows."""
    days = [(day, date(2024, 1, 1) + timedelta(day)) for day in range(60) if day != 50]
    rows = [f"1,{0.1 if 20 <= day < 40 else 0.9},{when},shop {day % 2}" for day, when in days]
    log = write(tmp_path / "log.csv", "y_true,p,t,shop", *rows * 10)
    return "report", log, "--score p --threshold .5 --time t --every 1d --by shop"


def test_outage_shows_at_a_glance(outage, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    out = streamprc(*outage).out
    assert "Recall fell from 1.00 to 0.00 on Sunday 21 January 2024." in " ".join(out.split())
    assert "█" * 20 + "0" * 20 + "█" * 10 + " " + "█" * 9 in out
    assert "|2024-01-01" in out


def test_long_series_is_drawn_within_a_narrow_terminal(outage, monkeypatch):
    monkeypatch.setenv("COLUMNS", "46")
    out = streamprc(*outage).out
    assert "█" * 10 + "0" * 10 in out
    assert max(map(len, out.splitlines())) <= 46
    assert "…" not in out


def test_a_page_of_thousands_of_steps_stays_small_and_keeps_the_one_dip(tmp_path):
    log = write(tmp_path / "log", "y_true,y_pred", *(f"1,{int(n != 3_777)}" for n in range(4_000)))
    assert streamprc("report --every 1 --html", tmp_path / "page.html", log).status == 0
    page = (tmp_path / "page.html").read_text()
    assert "Of every 10 steps, the one of lowest F1 is drawn." in page
    assert page.count("V1000H") == 2  # recall and F1


def test_short_series_is_listed(tmp_path):
    words = streamprc("report", pairs_log(tmp_path, "1,1 1,0 1,0"), "--every 2").words
    assert "row 0 1.0000 0.5000 0.6667 2 row 2 - 0.0000 0.0000 1" in words


def test_page_has_every_section_on_a_phone(outage, tmp_path):
    assert streamprc(*outage, "--html", tmp_path / "page.html").status == 0
    with chromium() as browser, tab(browser, PHONE) as page:
        page.goto((tmp_path / "page.html").as_uri())
        assert page.inner_text("#recall b") == f"{39 / 59:.3f}"
        assert page.inner_text(".outage").startswith(
            "Recall fell from 1.00 to 0.00 on Sunday 21 January 2024."
        )
        assert "shop 0" in page.text_content("#segments")
        assert page.locator("#matrix, #curve svg, #series .chart").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE


def test_users_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    rows = [f"{label},{label},{label}" for label in AWKWARD]
    log = write(tmp_path / "[red]\x1b[1m.csv", "y_true,y_pred,[b]k", *rows)
    out = streamprc("report", log, "--by [b]k --html", tmp_path / "page.html").out
    assert "\x1b" not in out
    assert "[red]\\x1b[1m.csv" in out
    assert "[b]k" in out
    assert all(out.count(label.replace("\x1b", "\\x1b")) == 2 for label in AWKWARD)
    assert "<script>" not in (tmp_path / "page.html").read_text()
    assert "\x1b" not in streamprc("report", log, "--truth x").refusal


def test_many_classes_show_the_worst(tmp_path):
    log = pairs_log(tmp_path, " ".join(f"c{i},c{min(i, 998)}" for i in range(1000)))
    words = streamprc("report", log).words
    assert re.findall(r"c\d+", words)[:2] == ["c999", "c998"]
    assert f"{MOST_CLASSES} of 1,000 classes" in words
