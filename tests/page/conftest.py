import pytest

from streamprc import save
from tests.browser import DESKTOP, chromium, tab
from tests.cli.running import streamprc, write
from tests.cli.traffic import saved
from tests.page.reading import unfold


@pytest.fixture(scope="module")
def page():
    with chromium() as browser, tab(browser) as page:
        yield page


@pytest.fixture
def opened(page):
    def opened(path):
        requests = []
        page.on("request", note := lambda request: requests.append(request.url))
        page.set_viewport_size({"width": DESKTOP, "height": 800})
        page.goto(path.as_uri())
        page.remove_listener("request", note)
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.locator("script, img").count() == 0
        return page

    return opened


@pytest.fixture
def reported(opened, tmp_path):
    """The page of some lines, with its sections unfolded."""

    def reported(header, rows, flags=""):
        log, path = write(tmp_path / "log.csv", header, *rows), tmp_path / "page.html"
        assert streamprc("report", log, flags, "--html", path).status == 0
        return unfold(opened(path))

    return reported


@pytest.fixture
def told(opened, tmp_path):
    """The page of a table as it opens, and the words in the terminal."""

    def told(frame, *flags):
        log, path = saved(frame, tmp_path / "log.csv"), tmp_path / "page.html"
        outcome = streamprc("report", log, *flags, "--html", path)
        assert outcome.status == 0, outcome.err
        return opened(path), outcome.words

    return told


@pytest.fixture
def show(opened, tmp_path):
    """The page of an accumulator, with its sections unfolded."""

    def show(counts, flags="", name="state"):
        save(counts, tmp_path / name)
        assert streamprc("merge", tmp_path / name, flags, "--html", tmp_path / "p.html").status == 0
        return unfold(opened(tmp_path / "p.html"))

    return show
