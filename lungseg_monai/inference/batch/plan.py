"""Which films still need work, and the names of their masks."""

# Paths are text here: for a long list, Path objects cost several times the time and the memory.
# ruff: noqa: PTH110, PTH116

import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from lungseg_monai.inference.batch.film import Cells, no_result, was_segmented
from lungseg_monai.inference.batch.folder import ResultFolder
from lungseg_monai.inference.batch.inputs import Inputs, common_folder
from lungseg_monai.inference.batch.journal import Journal, Record
from lungseg_monai.inference.batch.outputs import OutputFile, Outputs
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io.naming import mask_names


class Job(NamedTuple):
    record: Record
    source: str
    files: list[OutputFile]


class Plan:
    """Compares the inputs with a result folder. `method` stands for the model and the code that runs it.

    Attributes:
        pending: the stamp of each film that needs work, by its absolute path.
    """

    def __init__(
        self,
        inputs: Inputs,
        out: ResultFolder,
        journal: Journal,
        outputs: Outputs,
        method: str,
        overwrite: bool,
    ) -> None:
        self._inputs, self._out, self._journal = inputs, out, journal
        self._outputs, self._method, self._overwrite = outputs, method, overwrite
        # These get a row and no record, so their masks outlast a disk that is away for a day.
        self._problems = dict(inputs.problems)
        self._tree = out.read_tree() or inputs.tree
        if self._tree != inputs.tree and self._tree_has_moved():
            self._tree = inputs.tree
        self.pending: dict[str, str] = {}
        for path in inputs.paths:
            if (stamp := self._stamp(path)) and not self._is_finished(self._key(path), stamp):
                self.pending[path] = stamp

    def jobs(self) -> Iterator[Job]:
        """Yield the pending films, clearing away each one's stale masks only when its turn comes."""
        if self._out.read_tree() != self._tree:
            self._out.write_tree(self._tree)
        new_names = self._name_new_films()
        for path, stamp in self.pending.items():
            key = self._key(path)
            old = self._journal.get(key)
            record = Record(key, old.name if old else new_names.pop(path), stamp)
            if self._overwrite or not old or old.stamp != stamp or _status(old) == Status.REJECTED:
                self._out.remove_outputs(record.name)
            self._journal.add(record)
            missing = [file for file in self._outputs.files(record.name) if not self._out.has(file.path)]
            yield Job(record, self._inputs.paths[path], missing)

    def results(self) -> Iterator[tuple[str, str, Cells]]:
        """Yield each input as it was given, with the name of its masks and its cells."""
        for path, given in self._inputs.paths.items():
            if path in self._problems:
                yield given, "", no_result(Status.ERROR, self._problems[path])
            else:
                record = self._journal[self._key(path)]
                yield given, record.name, record.cells or {}

    def count_earlier_films(self) -> int:
        """Return how many films have masks in the folder, and are not among the inputs."""
        keys = {self._key(path) for path in self._inputs.paths}
        others = (self._journal[key] for key in self._journal if key not in keys)
        return sum(_status(record) in (Status.OK, Status.REVIEW) for record in others)

    def _key(self, path: str) -> str:
        return path.removeprefix(self._tree)

    def _stamp(self, path: str) -> str | None:
        """Return what changes whenever a film's masks would, or None if there is no such file."""
        if path in self._problems:
            return None
        try:
            status = os.stat(path)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "not a valid path"
            self._problems[path] = f"the file cannot be opened: {cause.lower()}"
            return None
        # Copying and unzipping can give another film the same size and mtime, but not the same ctime.
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {self._method}"

    def _is_finished(self, key: str, stamp: str) -> bool:
        if self._overwrite or key not in self._journal:
            return False
        record = self._journal[key]
        if record.stamp != stamp or not record.cells or _status(record) == Status.ERROR:
            return False
        if not was_segmented(record.cells):
            return True
        wanted = self._outputs.wanted_for(record.cells["status"])
        return all(self._out.has(file.path) == wanted for file in self._outputs.files(record.name))

    def _tree_has_moved(self) -> bool:
        """Whether the inputs are the earlier ones, reached by another path."""
        if os.path.exists(self._tree):
            return os.path.realpath(self._tree) == os.path.realpath(self._inputs.tree)
        keys = ((path, path.removeprefix(self._inputs.tree)) for path in self._inputs.paths)
        return any(
            key in self._journal and self._journal[key].stamp == self._stamp(path) for path, key in keys
        )

    def _name_new_films(self) -> dict[str, str]:
        """A name, once given, stays its film's: no later input takes it over."""
        new = [path for path in self.pending if self._key(path) not in self._journal]
        taken = (f"{self._journal[key].name}.png" for key in self._journal) if new else ()
        names = mask_names([self._relative(path) for path in new], taken)
        return {path: name.as_posix().removesuffix(".png") for path, name in zip(new, names, strict=True)}

    def _relative(self, path: str) -> PurePath:
        """A film outside the tree is named from the folder that holds both."""
        relative = PurePath(path.removeprefix(common_folder([self._tree, path])))
        return PurePath(*relative.parts[1:]) if relative.anchor else relative


def _status(record: Record) -> str | None:
    return record.cells["status"] if record.cells else None
