import shutil
from pathlib import Path

import pytest

from lungseg_monai.cli import main
from tests.inference.conftest import model, predict  # noqa: F401

_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
]


@pytest.fixture
def review(capsys):
    """Run the command, check its exit status, and return what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        assert main(["review", "--workers", "1", *map(str, arguments)]) == status
        return capsys.readouterr()[status > 0]

    return run


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def open_page(browser):
    """Open a page from disk. It may raise no error, and ask for nothing but files."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(120_000)
    page, errors, requests = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def run(folder="out/review"):
        page.goto(Path(folder, "index.html").absolute().as_uri())
        page.wait_for_function("() => !document.querySelector('.open:empty')")
        return page

    yield run
    context.close()
    assert not errors
    assert all(url.startswith(("file:", "blob:")) for url in requests)
