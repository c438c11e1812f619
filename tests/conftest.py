import pytest
import torch
from hypothesis import HealthCheck, settings

SLOW_FILES = {
    "test_project",
    "test_many_machines",
    "test_checkpoints",
    "test_command_fitting",
    "test_update",
}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGCOMPLETE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that no worker is left running one alone at the end."""
    items.sort(key=lambda item: item.path.stem not in SLOW_FILES)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
