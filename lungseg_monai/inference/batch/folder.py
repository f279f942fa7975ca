"""A result folder: whose it is, which tree it mirrors, and the files in it."""

# Paths are text here: for a long list, Path objects cost several times the time and the memory.
# ruff: noqa: PTH112, PTH113, PTH116, PTH208

import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.batch.outputs import FILM_FOLDERS, FORMATS, GATHERED_NAMES, Outputs
from lungseg_monai.io.atomic import PARTIAL_PREFIX, write_bytes
from lungseg_monai.io.result_names import REVIEW_NAME, STATE_NAME, TABLE_NAME

FORMAT = 1
OWN_NAMES = (TABLE_NAME, REVIEW_NAME, *GATHERED_NAMES, *(name for name in FILM_FOLDERS if "/" not in name))


def is_result_folder(path: Path) -> bool:
    return os.path.isdir(path / STATE_NAME)


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = path / TABLE_NAME
        self.state = path / STATE_NAME
        self.own_paths = [path / name for name in OWN_NAMES]
        self._description = self.state / "folder.json"
        self._start = self.state / "table.json"
        self._prefix = f"{path}{os.sep}"
        self._real_prefixes = tuple(os.path.realpath(own) + os.sep for own in self.own_paths)

    def refuse_foreign_files(self) -> None:
        """Raise if a table or a folder of outputs is there, and predict did not make it."""
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file, and the output must be a folder.")
        used = [own for own in self.own_paths if own.is_file() or (own.is_dir() and os.listdir(own))]
        if used and not is_result_folder(self.path):
            raise UsageError(
                f"{used[0]} exists, and was not written by lungseg predict. Choose another output folder."
            )

    def refuse_as_input(self, path: str) -> None:
        if (os.path.realpath(path) + os.sep).startswith(self._real_prefixes):
            raise UsageError(f"The input {path} is among the outputs in {self.path}. Choose another folder.")

    def create(self) -> None:
        self.read_tree()  # a folder of a newer format is left untouched
        self.state.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def held(self, quiet: bool) -> Iterator[None]:
        """Keep other runs out, and leave no partial file, not even one of a run that was killed."""
        lock = FileLock(self.state / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not quiet:
                print(f"Waiting for another run that writes to {self.path}.", file=sys.stderr)
            lock.acquire()
        try:
            try:
                yield
            finally:
                partials = f"{PARTIAL_PREFIX}*"
                tables = (*self.path.glob(f"{partials}.csv"), *self.path.glob(f"{partials}.json"))
                for path in (*tables, *self.state.glob(partials), *self.partial_outputs()):
                    path.unlink(missing_ok=True)
        finally:
            lock.release()

    def read_tree(self) -> str | None:
        """Return the folder of inputs that the masks mirror, or None before the first run."""
        return self._read(self._description, "tree")

    def write_tree(self, tree: str) -> None:
        _write(self._description, tree=tree)

    def read_start(self) -> str | None:
        """Return the folder from which the table's relative paths start."""
        return self._read(self._start, "start")

    def write_start(self) -> None:
        _write(self._start, start=str(Path.cwd()))

    def has(self, file: str) -> bool:
        """Whether a file is there. A power cut can leave one empty."""
        try:
            status = os.stat(self._prefix + file)
        except OSError:
            return False
        return stat.S_ISREG(status.st_mode) and status.st_size > 0

    def remove_outputs(self, name: str, outputs: Outputs) -> None:
        for file in outputs.files(name):
            if os.path.isfile(self._prefix + file.path):
                if gathered := FORMATS[file.format].gathered:
                    (self.path / gathered.name).unlink(missing_ok=True)
                (self.path / file.path).unlink(missing_ok=True)

    def partial_outputs(self) -> list[Path]:
        """Return the films' files that are being written, or were when a run was killed."""
        walks = (os.walk(self.path / top) for top in FILM_FOLDERS)
        found = ((folder, name) for walk in walks for folder, _, names in walk for name in names)
        return [Path(folder, name) for folder, name in found if name.startswith(PARTIAL_PREFIX)]

    def _read(self, path: Path, field: str) -> str | None:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] > FORMAT:
                raise LungsegError(
                    f"{self.path} has format {fields['format']}, which needs a newer lungseg_monai."
                )
            return str(fields[field])
        except FileNotFoundError:
            return None
        except (KeyError, TypeError, ValueError) as error:
            raise LungsegError(f"{path} is damaged. Delete it, and run predict again.") from error


def _write(path: Path, **fields: str) -> None:
    write_bytes(path, json.dumps({"format": FORMAT, **fields}).encode())
