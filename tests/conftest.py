"""Settings that all Python tests share. They expect the built `onnxc` on the PATH and its package on PYTHONPATH."""

import os

import pytest
from hypothesis import settings

# Before any test loads ONNX Runtime, here or in a child process.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

pytest.register_assert_rewrite("support")

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the long forms of the seeded tests")
    parser.addoption("--update-goldens", action="store_true", help="rewrite the expected results of the rules")


@pytest.fixture
def long_run(request):
    """Whether --long was given."""
    return request.config.getoption("--long")
