"""A wheel of the package that is running, made with no build tools and no network."""

import base64
import hashlib
import io
import zipfile
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from lungseg_monai import __version__
from lungseg_monai.bundling.catalogue import bundles_in
from lungseg_monai.datasets.public import public_sets
from lungseg_monai.resources import BUNDLES_DIR, MANIFESTS_DIR, PACKAGE_DIR, read_licence

NAME = "lungseg_monai"
FILE_NAME = f"{NAME}-{__version__}-py3-none-any.whl"
_WHEEL = b"Wheel-Version: 1.0\nGenerator: lungseg\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
# Named one by one, since a checkout may hold a user's own files beside them.
_BUNDLE_FILES = (
    "configs/*.json",
    "configs/logging.conf",
    "docs/README.md",
    "docs/scores.json",
    "models/model.*",
)


def build_wheel(read: Callable[[Path], bytes]) -> bytes:
    """Return the wheel, each of whose files is taken through `read`."""
    installed, info = metadata.distribution(NAME), f"{NAME}-{__version__}.dist-info"
    files = {f"{NAME}/{name}": read(path) for name, path in _package_files()}
    files[f"{info}/METADATA"] = (
        installed.read_text("METADATA") or installed.read_text("PKG-INFO") or ""
    ).encode()
    files[f"{info}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    files[f"{info}/licenses/LICENSE"] = read_licence()
    files[f"{info}/WHEEL"] = _WHEEL
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return zipped(files)


def zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16  # a plain file that all may read
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _package_files() -> Iterator[tuple[str, Path]]:
    for path in sorted([*PACKAGE_DIR.rglob("*.py"), PACKAGE_DIR / "py.typed"]):
        yield path.relative_to(PACKAGE_DIR).as_posix(), path
    for root in bundles_in(BUNDLES_DIR).values():
        for path in sorted(path for pattern in _BUNDLE_FILES for path in root.glob(pattern)):
            yield f"bundles/{path.relative_to(BUNDLES_DIR).as_posix()}", path
    for name in public_sets():
        for path in sorted(MANIFESTS_DIR.glob(f"{name}.*")):
            yield f"data_manifests/{path.name}", path


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
