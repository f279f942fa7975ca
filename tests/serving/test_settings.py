import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai.cli import main
from lungseg_monai.errors import UsageError
from lungseg_monai.serving.settings import FIELDS, Peer, Settings, flag, load_settings
from tests.inference.tiny_model import write_model


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it(tmp_path, encoding):
    lines = [
        "version: 1",
        "Title: 007  # not a number",
        "destination: MY PACS@[::1]:104",
        "callers: [NO, CR 1]",
        "masks: Lungs, whole_lungs",
        "max-backlog: '12'",
        "spool: work",
        "port: 104",
    ]
    (tmp_path / "node.yaml").write_text("\r\n".join(lines), encoding)
    assert load_settings(tmp_path / "node.yaml", {"port": "5"}) == Settings(
        Peer("MY PACS", "::1", 104),
        title="007",
        callers=("NO", "CR 1"),
        masks=("lungs", "whole-lungs"),
        max_backlog=12,
        spool=tmp_path / "work",
        port=5,
    )
    assert load_settings(tmp_path / "node.yaml", {"output": "out"}).destination is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("output: x\ncaller: A", "line 2: 'caller' is not a setting. Did you mean 'callers'"),
        ("port: 1\nport: 2", "line 2: 'port' is set twice"),
        ("callers:", "'callers' is empty"),
        ("callers: ','", "takes an AE title"),
        ("destination:\n  host: x", "one value or a list"),
        ("version: 2", "reads version 1"),
        ("- a", "must have lines"),
        ("port: [", "not valid YAML"),
        ("", "Say where the results go"),
    ],
)
def test_mistakes_in_a_file(tmp_path, text, message):
    (tmp_path / "node.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_settings(tmp_path / "node.yaml", {})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--host 0.0.0.0", "--callers"),
        ("--host ::", "--callers"),
        ("--host pacs", "IP addresses"),
        ("--destination A@127.0.0.1:104", "either"),
        ("--destination 127.0.0.1:104", "TITLE@HOST:PORT"),
        ("--title SEVENTEEN_LETTERS", "at most 16"),
        ("--port 70000", "0 to 65535"),
        ("--port 1 --port 2", "only once"),
        ("--format png", "dicom-seg, dicom-sr"),
        ("--tls-ca ca.pem", "--tls-certificate"),
        ("--config absent.yaml", "cannot be read"),
        ("--masks whole-lungs", "gives no whole-lungs mask"),
        ("--spool .", "holds other files"),
    ],
)
def test_wrong_usage_starts_nothing(model, tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("thesis.txt").touch()
    assert main(["serve", "-o", "out", "--model", str(model), *words.split()]) == 2
    assert message in capsys.readouterr().err and [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_demo_weights_are_refused(tmp_path, capsys):
    model = write_model(tmp_path / "demo.onnx", demo=True)
    assert main(["serve", "-o", str(tmp_path), "--model", str(model)]) == 2
    assert "demo weights" in capsys.readouterr().err


def test_without_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pynetdicom", None)
    assert main(["serve", "-o", "out"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "pip install 'lungseg_monai[serve]'" in line


@given(st.sampled_from(list(FIELDS)), st.text() | st.text("0123456789.:@[]~/, aA"))
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
def test_any_text_gives_settings_that_are_safe_or_a_message(name, text):
    try:
        found = load_settings(None, {"output": "out", name: text})
    except UsageError as error:
        assert "--" in str(error)
    else:
        assert found.callers or found.host.startswith(("127.", "::1"))


def test_the_manual_has_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "dicom.md").read_text()
    assert [name for name in FIELDS if f"`{flag(name)}" not in manual] == []
