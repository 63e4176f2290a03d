import demo
import pytest


@pytest.fixture(scope="session")
def starmap_env(tmp_path_factory):
    """Start the demo servers on loopback, and tell the starmaps where they are."""
    with demo.servers(tmp_path_factory.mktemp("demo")) as env:
        yield env
