"""Where the bundles and data manifests that come with the package lie."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds them inside the package; a checkout, beside it.
_ROOT = _PACKAGE if (_PACKAGE / "bundles").is_dir() else _PACKAGE.parent

BUNDLES_DIR = _ROOT / "bundles"
MANIFESTS_DIR = _ROOT / "data_manifests"
