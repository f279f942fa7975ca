import sys

import pytest

from tests.bundles import own_set


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    return own_set(tmp_path_factory.mktemp("ward"))
