import pytest
from installs import pip_install, wheel_file


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """An environment with only the wheel that `make wheel` left, and what it depends on."""
    venv = tmp_path_factory.mktemp("wheel")
    pip_install(venv, wheel_file())
    return venv
