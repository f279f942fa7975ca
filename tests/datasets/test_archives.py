import tarfile
import zipfile

import pytest

from lungseg_monai.datasets import archives
from lungseg_monai.datasets.archives import BadArchive, unpack
from lungseg_monai.errors import LungsegError


def make_zip(folder, files):
    with zipfile.ZipFile(folder / "set.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in files.items():
            zipped.writestr(name, content)
    return folder / "set.zip"


def assert_refused(archive, cause):
    with pytest.raises(BadArchive, match=cause):
        unpack(archive, archive.parent / "data" / "set")
    assert set(archive.parent.rglob("*")) == {archive, archive.parent / "data"}


def test_windows_separators_make_folders(tmp_path):
    unpack(make_zip(tmp_path, {"a\\b.txt": "text"}), tmp_path / "set")
    assert (tmp_path / "set" / "a" / "b.txt").read_text() == "text"


@pytest.mark.parametrize("name", ["../../x", "a/../../x", "..\\x", "{}/x", "C:/x"])
def test_names_that_lead_out(tmp_path, name):
    assert_refused(make_zip(tmp_path, {"fine": "", name.format(tmp_path): ""}), "not safe")


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_links_and_devices(tmp_path, kind):
    member = tarfile.TarInfo("link")
    member.type, member.linkname = kind, str(tmp_path)
    with tarfile.open(tmp_path / "set.tar", "w") as tar:
        tar.addfile(member)
    assert_refused(tmp_path / "set.tar", "not safe")


def test_an_archive_that_grows_too_much(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED", 1000)
    assert_refused(make_zip(tmp_path, {"zeros": bytes(10**6)}), "grows over")


def test_a_truncated_archive(tmp_path):
    archive = make_zip(tmp_path, {"a": "text"})
    archive.write_bytes(archive.read_bytes()[:40])
    assert_refused(archive, "cannot be unpacked")


def test_an_existing_folder_is_never_replaced(tmp_path):
    unpack(make_zip(tmp_path, {"a": "first"}), tmp_path / "set")
    with pytest.raises(LungsegError, match="exists"):
        unpack(make_zip(tmp_path, {"a": "second"}), tmp_path / "set")
    assert (tmp_path / "set" / "a").read_text() == "first"
