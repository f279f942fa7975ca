"""A result folder: whose it is, which tree it mirrors, and the files in it."""

# Paths are text here: for a long list, Path objects cost several times the time and the memory.
# ruff: noqa: PTH108, PTH112, PTH113, PTH116, PTH208

import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.batch.outputs import EVERY_OUTPUT, MASK_FOLDERS
from lungseg_monai.io.atomic import PARTIAL_PREFIX, atomic_path

FORMAT = 1
TABLE_NAME, STATE_NAME = "results.csv", ".lungseg"
OWN_NAMES = (TABLE_NAME, *MASK_FOLDERS.values())


def is_result_folder(path: Path) -> bool:
    return os.path.isdir(path / STATE_NAME)


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = path / TABLE_NAME
        self.journal = path / STATE_NAME / "journal.jsonl"
        self.own_paths = [path / name for name in OWN_NAMES]
        self._description = path / STATE_NAME / "folder.json"
        self._prefix = f"{path}{os.sep}"
        self._real_prefixes = tuple(os.path.realpath(own) + os.sep for own in self.own_paths)

    def refuse_foreign_files(self) -> None:
        """Raise if the table or a mask folder is there, and predict did not make it."""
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

    @contextmanager
    def held(self, quiet: bool) -> Iterator[None]:
        """Keep other runs out, and leave no partial file, not even one of a run that was killed."""
        (self.path / STATE_NAME).mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / STATE_NAME / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not quiet:
                print(f"Waiting for another run that writes to {self.path}.", file=sys.stderr)
            lock.acquire()
        try:
            self.read_tree()  # a folder of a newer format is left untouched
            try:
                yield
            finally:
                self._remove_partials()
        finally:
            lock.release()

    def read_tree(self) -> str | None:
        """Return the folder of inputs that the masks mirror, or None before the first run."""
        try:
            description = json.loads(self._description.read_bytes())
            if description["format"] > FORMAT:
                raise LungsegError(
                    f"{self.path} has format {description['format']}, which needs a newer lungseg_monai."
                )
            return str(description["tree"])
        except FileNotFoundError:
            return None
        except (KeyError, TypeError, ValueError) as error:
            raise LungsegError(f"{self._description} is damaged. Delete it, and run again.") from error

    def write_tree(self, tree: str) -> None:
        with atomic_path(self._description) as partial:
            partial.write_text(json.dumps({"format": FORMAT, "tree": tree}))

    def has(self, file: str) -> bool:
        """Whether a file is there. A power cut can leave one empty."""
        try:
            status = os.stat(self._prefix + file)
        except OSError:
            return False
        return stat.S_ISREG(status.st_mode) and status.st_size > 0

    def remove_outputs(self, name: str) -> None:
        for file in EVERY_OUTPUT.files(name):
            if os.path.isfile(self._prefix + file.path):
                os.unlink(self._prefix + file.path)

    def _remove_partials(self) -> None:
        def remove(folder: Path | str, names: Iterable[str]) -> None:
            for name in names:
                if name.startswith(PARTIAL_PREFIX):
                    Path(folder, name).unlink(missing_ok=True)

        remove(self.path, (name for name in os.listdir(self.path) if name.endswith(self.table.suffix)))
        for top in (STATE_NAME, *MASK_FOLDERS.values()):
            for folder, _, names in os.walk(self.path / top):
                remove(folder, names)
