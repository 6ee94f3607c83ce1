import os

from hypothesis import HealthCheck, settings

import streamprc

# Seeded and quick by default. HYPOTHESIS_PROFILE=thorough searches afresh, for minutes.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=40, **_COMMON)
settings.register_profile("thorough", derandomize=False, max_examples=600, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_report_header():
    return f"streamprc kernel: {streamprc.BACKEND}"
