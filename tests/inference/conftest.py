import pytest

from lungseg_monai import Segmenter
from lungseg_monai.cli import main
from lungseg_monai.io.spreadsheet import read_csv
from tests.inference.tiny_model import write_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "tiny.onnx")


@pytest.fixture(scope="session")
def segment(model):
    return Segmenter(model, threads=1)


@pytest.fixture
def predict(model, tmp_path, monkeypatch):
    """Run the command in `tmp_path`, check its exit status, and return the rows by input."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, out="out", status=0):
        words = ["predict", "-o", out, "--model", model, "--workers", 2, *arguments]
        assert main([str(word) for word in words]) == status
        table = tmp_path / out / "results.csv"
        return {row["input"]: row for row in read_csv(table)} if status < 2 and table.exists() else None

    return run
