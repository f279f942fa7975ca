"""Which films still need work, and the names of their masks."""

# Paths are text here: for a long list, Path objects cost several times the time and the memory.
# ruff: noqa: PTH110, PTH116

import os
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from lungseg_monai.inference.batch.film import Cells, no_result, was_segmented
from lungseg_monai.inference.batch.folder import ResultFolder
from lungseg_monai.inference.batch.inputs import Inputs, common_folder
from lungseg_monai.inference.batch.journal import Journal, Record
from lungseg_monai.inference.batch.outputs import EVERY_OUTPUT, OUTPUTS_OF_SEVERAL_MASKS, OutputFile, Outputs
from lungseg_monai.inference.batch.shards import Shard
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io.naming import mask_names


class Job(NamedTuple):
    record: Record
    source: str
    files: list[OutputFile]


class Plan:
    """Compares the inputs with a result folder. `method` stands for the model and the code that runs it.

    Films go by their absolute paths here.
    """

    def __init__(
        self, inputs: Inputs, out: ResultFolder, journal: Journal, outputs: Outputs, method: str
    ) -> None:
        self._inputs, self._out, self._journal = inputs, out, journal
        self._outputs, self._method = outputs, method
        # These get a row and no record, so their masks outlast a disk that is away for a day.
        self._problems = dict(inputs.problems)
        self._tree = out.read_tree() or inputs.tree
        if self._tree != inputs.tree and self._tree_has_moved():
            self._tree = inputs.tree

    def films_of(self, shard: Shard) -> list[str]:
        return [path for path in self._inputs.paths if shard.owns(path.removeprefix(self._inputs.tree))]

    def pending(self, paths: Iterable[str], overwrite: bool) -> dict[str, str]:
        """Return the stamp of each of these films that needs work."""
        stamps = ((path, stamp) for path in paths if (stamp := self._stamp(path)))
        return {
            path: stamp
            for path, stamp in stamps
            if overwrite or self._outcome(path, stamp) in (None, Status.ERROR)
        }

    def jobs(self, pending: dict[str, str], overwrite: bool) -> Iterator[Job]:
        """Yield the pending films, clearing away each one's stale masks only when its turn comes."""
        if self._out.read_tree() != self._tree:
            self._out.write_tree(self._tree)
        new_names = self._name_new_films(pending)
        for path, stamp in pending.items():
            key = self._key(path)
            old = self._journal.get(key) or Record(key, new_names.pop(path), "", 0, "")
            record = Record(key, old.name, stamp, old.turn + 1, self._outputs.shown or old.shown)
            if overwrite or old.stamp != stamp or _status(old) == Status.REJECTED:
                self._out.remove_outputs(record.name, EVERY_OUTPUT)
            elif old.shown != record.shown:
                self._out.remove_outputs(record.name, OUTPUTS_OF_SEVERAL_MASKS)
            self._journal.add(record)
            missing = [file for file in self._outputs.files(record.name) if not self._out.has(file.path)]
            yield Job(record, path, missing)

    def unfinished_shards(self, shard: Shard) -> set[int]:
        """Return some of the shards that have films with no row yet, unless there are none."""
        unfinished: set[int] = set()
        # While any film has no record, the finished ones need not be looked at: that is slow on a cluster.
        unrecorded = (path for path in self._inputs.paths if not self._has_cells(path))
        for paths in (unrecorded, self._inputs.paths):
            for path in paths:
                owner = shard.owner(path.removeprefix(self._inputs.tree))
                if (
                    owner not in unfinished
                    and (stamp := self._stamp(path))
                    and not self._outcome(path, stamp)
                ):
                    unfinished.add(owner)
            if unfinished:
                break
        return unfinished

    def results(self, paths: Iterable[str]) -> Iterator[tuple[str, str, Cells]]:
        """Yield each film as it was given, with the name of its masks and its cells."""
        for path in paths:
            given = self._inputs.paths[path]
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

    def _has_cells(self, path: str) -> bool:
        record = self._journal.get(self._key(path))
        return bool(record and record.cells)

    def _outcome(self, path: str, stamp: str) -> str | None:
        """Return a film's status, or None unless its record and its files are up to date."""
        record = self._journal.get(self._key(path))
        if not record or not record.cells or record.stamp != stamp:
            return None
        if was_segmented(record.cells):
            wanted = self._outputs.wanted_for(record.cells["status"])
            files = (
                file for file in self._outputs.files(record.name) if file.is_possible(record.cells["dicom"])
            )
            if any(self._out.has(file.path) != wanted for file in files):
                return None
            if wanted and self._outputs.shown not in ("", record.shown):
                return None
        return record.cells["status"]

    def _tree_has_moved(self) -> bool:
        """Whether the inputs are the earlier ones, reached by another path."""
        if os.path.exists(self._tree):
            return os.path.realpath(self._tree) == os.path.realpath(self._inputs.tree)
        keys = ((path, path.removeprefix(self._inputs.tree)) for path in self._inputs.paths)
        return any(
            key in self._journal and self._journal[key].stamp == self._stamp(path) for path, key in keys
        )

    def _name_new_films(self, pending: dict[str, str]) -> dict[str, str]:
        """A name, once given, stays its film's: no later input takes it over.

        All inputs are named, pending or not. So every shard finds the same names, whenever it starts.
        """
        if all(self._key(path) in self._journal for path in pending):
            return {}
        new = [path for path in self._inputs.paths if self._key(path) not in self._journal]
        names = mask_names([self._relative(path) for path in new], self._names_in_use())
        named = zip(new, names, strict=True)
        return {path: name.as_posix().removesuffix(".png") for path, name in named if path in pending}

    def _names_in_use(self) -> Iterator[str]:
        for key in self._journal:
            name = self._journal[key].name
            yield f"{name}.png"
            while name := name.rpartition("/")[0]:
                yield name

    def _relative(self, path: str) -> PurePath:
        """A film outside the tree is named from the folder that holds both."""
        relative = PurePath(path.removeprefix(common_folder([self._tree, path])))
        return PurePath(*relative.parts[1:]) if relative.anchor else relative


def size_and_time(stamp: str) -> tuple[int, int]:
    """Return the size and the mtime that a film had when it got this stamp."""
    size, time, *_ = stamp.split()
    return int(size), int(time)


def _status(record: Record) -> str | None:
    return record.cells["status"] if record.cells else None
