import pytest

from tests.cli.watch.driving import Stepped


@pytest.fixture
def stepped(monkeypatch):
    """Opens monitors in this process. They leave a rotated file, and believe a jump, at once."""
    monkeypatch.setattr("streamprc._sources.follow.cursor.QUIET_SECONDS", 0)
    monkeypatch.setattr("streamprc._pipeline.clock.PATIENCE_SECONDS", 0)
    opened = []

    def open_one(*arguments, **options):
        opened.append(Stepped(*arguments, **options))
        return opened[-1]

    yield open_one
    for one in opened:
        one.monitor.close()
