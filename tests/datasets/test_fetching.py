"""Downloads, from a server on loopback only."""

import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from lungseg_monai.datasets import find_datasets, public
from lungseg_monai.datasets.fetching import download
from lungseg_monai.errors import LungsegError
from tests.datasets.files import save_pairs


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.ranges.append(self.headers["Range"])
        if server.body is None:
            return self.send_error(404)
        resumes = server.takes_ranges and self.headers["Range"] and self.headers["If-Range"] == server.tag
        start = int(self.headers["Range"][6:-1]) if resumes else 0
        self.send_response(206 if resumes else 200)
        self.send_header("ETag", server.tag)
        self.send_header("Content-Length", str(len(server.body) - start))
        self.end_headers()
        self.wfile.write(server.body[start:][: server.most_bytes])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """A server that stands in for the address of every public set."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(body=bytes(range(256)), tag='"1"', ranges=[], takes_ranges=True, most_bytes=None)
        server.url = f"http://127.0.0.1:{server.server_port}/set.zip"
        for name, known in public.public_sets().items():
            local = replace(known, downloads=(server.url,) * len(known.downloads))
            monkeypatch.setitem(public.public_sets(), name, local)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_broken_download_goes_on(server, tmp_path):
    server.most_bytes = 100
    download(server.url, tmp_path / "set.zip")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("set.zip", server.body)]
    assert server.ranges == [None, "bytes=99-", "bytes=198-"]


@pytest.mark.parametrize("change", [{}, {"takes_ranges": False}, {"tag": '"2"', "body": b"new" * 50}])
def test_a_later_run_resumes_only_the_same_file(server, tmp_path, change):
    server.most_bytes = 11
    with pytest.raises(LungsegError, match="again to resume"):
        download(server.url, tmp_path / "set.zip")
    assert not (tmp_path / "set.zip").exists()
    vars(server).update(most_bytes=None, **change)
    download(server.url, tmp_path / "set.zip")
    assert (tmp_path / "set.zip").read_bytes() == server.body and server.ranges[-1] == "bytes=40-"


def test_fetch_downloads_once_and_explains_the_rest(server, data):
    save_pairs(Path("published"), ["MCUCXR_0001_0"])
    server.body = Path(shutil.make_archive("set", "zip", "published")).read_bytes()
    for _ in range(2):
        status, printed = data("fetch", "Montgomery", "nih100")
        assert status == 0 and "Ready: 1 films" in printed and "nihcc.box.com" in printed
    assert len(server.ranges) == 1 and not list(Path("data").rglob("*.zip"))
    assert find_datasets(Path("data"))["montgomery"].cases[0].id == "MCUCXR_0001_0"


@pytest.mark.parametrize(("body", "cause"), [(None, "Not Found"), (b"<html>Log in</html>", "sound archive")])
def test_a_failure_leaves_nothing_and_the_rest_go_on(server, data, body, cause):
    server.body = body
    status, printed = data("fetch")
    assert status == 1 and cause in printed and "OpenIST" in printed
    assert find_datasets(Path("data")) == {} and not list(Path("data").rglob("*.zip"))


def test_a_mistyped_name_downloads_nothing(server, data):
    status, printed = data("fetch", "montgomery", "shenzen")
    assert status == 2 and "Did you mean 'shenzhen'" in printed and server.ranges == []
