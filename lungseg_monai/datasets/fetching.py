"""Downloading the public sets that need no login."""

import http.client
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from tqdm import tqdm

from lungseg_monai import __version__
from lungseg_monai.datasets.archives import BadArchive, archive_stem, unpack
from lungseg_monai.errors import LungsegError

_ATTEMPTS = 4
_TIMEOUT_S = 60


def fetch_archive(url: str, parent: Path) -> Path:
    """Download an archive and unpack it into a folder of its name, unless that folder is there."""
    name = Path(urlsplit(url).path).name
    folder = parent / (archive_stem(name) or name)
    archive = parent / ".downloads" / name
    archive.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{archive}.lock"):
        if not folder.exists():
            if not archive.exists():
                download(url, archive)
            try:
                unpack(archive, folder)
            except BadArchive as error:
                archive.unlink()
                raise LungsegError(f"{url} did not give a sound archive: {error}") from error
            archive.unlink()
    return folder


def download(url: str, path: Path) -> None:
    """Download to `path`, going on from where an earlier try stopped if the file is still the same."""
    part, version = path.with_name(f"{path.name}.part"), path.with_name(f"{path.name}.version")
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _continue(url, part, version)
            break
        except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
            is_final = isinstance(error, urllib.error.HTTPError) and error.code < 500
            if isinstance(error, urllib.error.HTTPError) and error.code == 416:  # the part is too long
                part.unlink(missing_ok=True)
            elif is_final or attempt == _ATTEMPTS:
                raise LungsegError(
                    f"cannot download {url}: {getattr(error, 'reason', error)}. Run the command again to "
                    f"resume, or download it yourself and unpack it under {path.parent.parent}"
                ) from error
    part.replace(path)
    version.unlink()


def _continue(url: str, part: Path, version: Path) -> None:
    headers = {"User-Agent": f"lungseg/{__version__}"}
    # Asking again for the last byte keeps the range valid when the part is already complete.
    start = max(part.stat().st_size - 1, 0) if part.exists() and version.exists() else 0
    if start:
        headers["Range"] = f"bytes={start}-"
        if known := version.read_text():
            headers["If-Range"] = known
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=_TIMEOUT_S) as response:
        if response.status != http.client.PARTIAL_CONTENT:
            start = 0
        length = response.length
        with (
            part.open("ab") as file,
            tqdm(
                desc=part.stem,
                initial=start,
                total=length and start + length,
                unit="B",
                unit_scale=True,
                disable=None,
            ) as bar,
        ):
            file.truncate(start)
            if not start:
                tag = response.headers.get("ETag", "")  # If-Range takes no weak tag: RFC 9110, 13.1.5
                version.write_text(tag if tag.startswith('"') else response.headers.get("Last-Modified", ""))
            while block := response.read1(2**20):
                bar.update(file.write(block))
    if length is not None and part.stat().st_size < start + length:
        raise ConnectionError("the connection closed early")
