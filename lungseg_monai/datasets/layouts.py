"""Where a public set's films and masks lie, told by patterns such as `CXR_png/{id}.png`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from lungseg_monai.datasets.labels import Labels

Folders = dict[Path, list[str]]
"""The names of the files in each folder."""
Copies = dict[Path, dict[str, dict[str, Path]]]
"""For each folder that patterns start in, and each case: its files by role."""


@dataclass(frozen=True)
class Layout:
    """Patterns by role. They match the end of a path, in any letter case; `*` stays within one name."""

    image: dict[str, list[str]]
    masks: dict[str, list[str]]
    labels: Labels | None


def group_by_folder(files: Iterable[Path]) -> Folders:
    folders: Folders = defaultdict(list)
    for file in files:
        folders[file.parent].append(file.name)
    return folders


def find_copies(
    patterns: dict[str, list[str]], folders: Folders, case_id: Callable[[str], str | None]
) -> Copies:
    """Collect the files that fit `patterns`, and whose `{id}` is known to `case_id`."""
    copies: Copies = defaultdict(lambda: defaultdict(dict))
    for role, alternatives in patterns.items():
        for pattern in alternatives:
            *parents, name = (_compile(part) for part in pattern.split("/"))
            for folder, names in folders.items():
                start = len(folder.parts) - len(parents)
                if start < 0 or not all(map(re.fullmatch, parents, folder.parts[start:])):
                    continue
                for match in filter(None, map(name.fullmatch, names)):
                    if case := case_id(match["id"]):
                        copies[Path(*folder.parts[:start])][case].setdefault(role, folder / match.string)
    return copies


def _compile(part: str) -> re.Pattern[str]:
    expression = re.escape(part).replace(r"\{id\}", "(?P<id>.+)")
    return re.compile(expression.replace(r"\.\*", r"\.[^.]+").replace(r"\*", ".*"), re.IGNORECASE)
