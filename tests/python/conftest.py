import os

import pytest
from hypothesis import HealthCheck, settings

import sennit as sn

settings.register_profile(
    "sennit",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("sennit")


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        wanted = os.environ.get("SENNIT_TEST_DEVICES")
        names = [str(d) for d in sn.devices() if not wanted or str(d) in wanted]
        metafunc.parametrize("device", names, scope="session")


@pytest.fixture
def cuda():
    if reason := sn.unavailable_reason("cuda"):
        pytest.skip(f"no CUDA device: {reason}")
    return "cuda:0"
