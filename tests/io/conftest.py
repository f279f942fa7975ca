import pytest

from tests.io.forms import marked_film, write_forms


@pytest.fixture(scope="session")
def film():
    return marked_film()


@pytest.fixture(scope="session")
def forms(film, tmp_path_factory):
    return write_forms(film, tmp_path_factory.mktemp("forms"))
