"""Where the bundles and data manifests that come with the package lie."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel holds them inside the package; a checkout, beside it.
_ROOT = PACKAGE_DIR if (PACKAGE_DIR / "bundles").is_dir() else PACKAGE_DIR.parent

BUNDLES_DIR = _ROOT / "bundles"
MANIFESTS_DIR = _ROOT / "data_manifests"


def read_licence() -> bytes:
    if (_ROOT / "LICENSE").is_file():
        return (_ROOT / "LICENSE").read_bytes()
    from importlib import metadata  # slow to import, and `predict` needs this module

    return (metadata.distribution("lungseg_monai").read_text("licenses/LICENSE") or "").encode()
