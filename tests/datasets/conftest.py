import pytest

from lungseg_monai.cli import main


@pytest.fixture
def data(tmp_path, monkeypatch, capsys):
    """Run `lungseg data` in an empty folder, and return its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LUNGSEG_DATA", raising=False)

    def run(*arguments):
        status = main(["data", *map(str, arguments)])
        return status, "".join(capsys.readouterr())

    return run
