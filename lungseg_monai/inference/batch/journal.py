"""What has been done for each film, in files that only grow while a run lasts."""

import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lungseg_monai.io.atomic import atomic_path

_JOINED = "journal.jsonl"
_BYTES_IN_MEMORY = 2**23


class Record(NamedTuple):
    """Every file under `name` was made from the film and the model that `stamp` stands for."""

    key: str  # the film
    name: str
    stamp: str
    turn: int  # counts the times that the film was begun, since machines' clocks differ
    shown: str  # the masks in those of the film's files that hold several
    cells: dict[str, Any] | None = None  # None until the film is finished


class Journal(Mapping[str, Record]):
    """The latest record of each film, as it was when the journal was opened, and what was added since.

    Each run appends lines of JSON to a file of its own: on a shared file system, two machines cannot safely
    append to one. The records are copied to a temporary file, and only their offsets stay in memory.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own_path = folder / f"journal-{secrets.token_hex(8)}.jsonl"
        self._own: BinaryIO | None = None
        self._copy = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._offsets: dict[str, int] = {}
        self._sizes: dict[Path, int] = {}
        ranks: dict[str, int] = {}
        for line in self._read_files():
            with suppress(ValueError, TypeError):  # cut short by a crash or a full disk, or being written
                record = _parse(line)
                rank = 2 * record.turn + (record.cells is not None)
                if rank >= ranks.get(record.key, 0):
                    ranks[record.key] = rank
                    self._keep(record.key, line.rstrip() + b"\n")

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
        self._own = self._own or self._own_path.open("xb")
        self._own.write(line)
        self._own.flush()
        self._keep(record.key, line)

    def is_current(self) -> bool:
        """Whether no run has added anything since the journal was opened."""
        try:
            return self._sizes == {path: path.stat().st_size for path in self._files()}
        except FileNotFoundError:
            return False

    def close(self) -> None:
        self._copy.close()
        if self._own:
            self._own.close()

    def join_and_close(self) -> None:
        """Replace every run's file by one, without the lines that no longer count."""
        others = [path for path in self._sizes if path.name != _JOINED]
        if others or self._own:
            with atomic_path(self._folder / _JOINED) as partial, partial.open("wb") as file:
                file.writelines(map(self._line_at, self._offsets.values()))
        self.close()
        for path in (*others, self._own_path):
            path.unlink(missing_ok=True)

    def _files(self) -> set[Path]:
        return set(self._folder.glob("journal*.jsonl"))

    def _read_files(self) -> Iterator[bytes]:
        # The joined file comes last: it has the lines of any that vanish meanwhile.
        joined = self._folder / _JOINED
        for path in (*sorted(self._files() - {joined}), joined):
            with suppress(FileNotFoundError), path.open("rb") as file:
                yield from file
                self._sizes[path] = file.tell()

    def _keep(self, key: str, line: bytes) -> None:
        self._offsets[key] = self._copy.seek(0, os.SEEK_END)
        self._copy.write(line)

    def _line_at(self, offset: int) -> bytes:
        self._copy.seek(offset)
        return self._copy.readline()


def _parse(line: bytes) -> Record:
    return Record(*json.loads(line.decode()))
