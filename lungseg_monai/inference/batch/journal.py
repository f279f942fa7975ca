"""What has been done for each film, in a file that only grows while a run lasts."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lungseg_monai.io.atomic import atomic_path


class Record(NamedTuple):
    """Every file under `name` was made from the film and the model that `stamp` stands for."""

    key: str  # the film
    name: str
    stamp: str
    cells: dict[str, Any] | None = None  # None until the film is finished


class Journal(Mapping[str, Record]):
    """A line of JSON for each record, of which the last for a film counts. Only offsets stay in memory.

    Lines stand alone and are appended in one write each, so journals can be shared or joined.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = path.open("ab")
        self._reader = path.open("rb")
        self._offsets: dict[str, int] = {}
        self._lines = offset = 0
        line = b"\n"
        for line in self._reader:
            with suppress(ValueError, TypeError):  # cut short by a crash or a full disk
                self._offsets[_parse(line).key] = offset
            self._lines += 1
            offset += len(line)
        if not line.endswith(b"\n"):
            self._writer.write(b"\n")

    def __contains__(self, key: object) -> bool:
        return key in self._offsets

    def __getitem__(self, key: str) -> Record:
        return _parse(self._line_at(self._offsets[key]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)

    def add(self, record: Record) -> None:
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        self._writer.write(line)
        self._writer.flush()
        self._offsets[record.key] = self._writer.tell() - len(line)
        self._lines += 1

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def compact_and_close(self) -> None:
        """Drop the lines that no longer count."""
        if self._lines > len(self._offsets):
            with atomic_path(self._path) as partial, partial.open("wb") as file:
                file.writelines(map(self._line_at, self._offsets.values()))
                self.close()  # Windows replaces no open file
        self.close()

    def _line_at(self, offset: int) -> bytes:
        self._reader.seek(offset)
        return self._reader.readline()


def _parse(line: bytes) -> Record:
    return Record(*json.loads(line.decode()))
