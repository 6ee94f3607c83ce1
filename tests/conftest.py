import os
import threading

import pytest
from hypothesis import HealthCheck, settings

import streamprc
from tests.chat import Chat

# Seeded and quick by default. HYPOTHESIS_PROFILE=thorough searches afresh, for minutes.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=40, **_COMMON)
settings.register_profile("thorough", derandomize=False, max_examples=600, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_report_header():
    return f"streamprc kernel: {streamprc.BACKEND}"


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Chat() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
