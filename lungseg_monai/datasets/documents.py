"""The YAML that manifests are written in."""

from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from lungseg_monai.errors import LungsegError

VERSION_KEY = "lungseg_manifest"
VERSION = 1


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Keeps every scalar as text, so that patient 007 is not the number 7 nor patient NO a boolean."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):  # PyYAML would keep the last one
            key = Counter(key.value for key, _ in node.value).most_common(1)[0][0]
            raise yaml.YAMLError(f"it has '{key}' twice, from line {node.start_mark.line + 1} on")
        return mapping


def read_document(path: Path) -> dict[str, Any]:
    """Return a manifest's keys, without its version. All scalars are strings."""
    try:
        with path.open("rb") as file:
            document = yaml.load(file, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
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
