"""The YAML that manifests are written in."""

from pathlib import Path
from typing import Any

import yaml

from lungseg_monai.errors import LungsegError

VERSION_KEY = "lungseg_manifest"
VERSION = 1
# Every scalar stays text, so that patient 007 is not the number 7 nor patient NO a boolean.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_document(path: Path) -> dict[str, Any]:
    """Return a manifest's keys, without its version. All scalars are strings."""
    try:
        with path.open("rb") as file:
            document = yaml.load(file, _LOADER)
    except yaml.YAMLError as error:
        raise LungsegError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(document, dict) or VERSION_KEY not in document:
        raise LungsegError(f"{path} is not a manifest. `lungseg data add` makes one")
    version = document.pop(VERSION_KEY)
    if version != str(VERSION):
        raise LungsegError(
            f"{path} is a manifest of version {version}, and this lungseg reads version {VERSION}. "
            "Upgrade lungseg"
        )
    return document


def read_flag(document: dict[str, Any], key: str, default: bool = False) -> bool:
    word = str(document.get(key, default)).lower()
    if word not in ("true", "yes", "false", "no"):
        raise LungsegError(f"'{key}' must be true or false, not '{word}'")
    return word in ("true", "yes")
