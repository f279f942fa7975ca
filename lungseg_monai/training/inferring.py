"""The inference workflow: which films are segmented, and where their masks go."""

from pathlib import Path
from typing import Any

from ignite.engine import Events
from tqdm import tqdm

from lungseg_monai.datasets import is_phantom, load_manifest
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io import NotAnImage, find_files
from lungseg_monai.io.naming import mask_names
from lungseg_monai.io.result_names import mask_folder
from lungseg_monai.training import runs, sources
from lungseg_monai.training.applying import ApplyingSettings, FilmLoader

_MARKER = ".lungseg-masks"


class Inference:
    """Segments a file, every file under a folder, or the films of a manifest."""

    def __init__(self, settings: ApplyingSettings) -> None:
        self.settings, self.doubtful = settings, 0
        self.output_dir = settings.output_dir or runs.new_folder(settings.weights.record.bundle, "masks-")
        self.films, names = self._from_manifests() if settings.manifest else self._from_folder()
        # Several masks get a folder each, as `lungseg predict` gives them.
        masks = settings.weights.record.outputs
        folders = {mask: Path(mask_folder(mask) if len(masks) > 1 else "") for mask in masks}
        self.names = [{mask: folders[mask] / name for mask in masks} for name in mask_names(names)]

    def _check(self) -> None:
        if not self.films:
            raise UsageError("There are no films to segment. Give a folder or a file with --dataset_dir.")
        # Only a folder that this workflow made may have its files replaced.
        paths = (self.output_dir / name for names in self.names for name in names.values())
        taken = filter(Path.exists, paths)
        if not (self.output_dir / _MARKER).exists() and (clash := next(taken, None)):
            raise UsageError(f"{clash} would be overwritten. Choose another --output_dir.")
        if self.settings.weights.record.demo and not all(map(is_phantom, self.films)):
            raise self.settings.refuse_demo()

    def _from_manifests(self) -> tuple[list[Path], list[Path]]:
        folder = sources.find_dataset_dir(self.settings.dataset_dir)
        cases = [case for name in self.settings.manifest for case in load_manifest(name, folder).cases]
        return [case.image for case in cases], [Path(case.dataset, case.id) for case in cases]

    def _from_folder(self) -> tuple[list[Path], list[Path]]:
        given = self.settings.dataset_dir
        if given and Path(given).is_file():
            films, folder = [Path(given)], Path(given).parent
        elif found := sources.find_dataset_dir(given):
            films, folder = find_files(found, exclude=[self.output_dir]), found
        else:
            return [], []
        if (
            folder.resolve().is_relative_to(self.output_dir.resolve())
            and (self.output_dir / _MARKER).exists()
        ):
            raise UsageError(f"The films lie inside --output_dir {self.output_dir}. Choose another.")
        return films, [film.relative_to(folder) for film in films]

    def items(self) -> list[dict[str, Any]]:
        return [
            {"image": film, "mask_names": name} for film, name in zip(self.films, self.names, strict=True)
        ]

    def run(self, evaluator: Any) -> None:
        self._check()
        self.output_dir.mkdir(parents=True, exist_ok=True)
        (self.output_dir / _MARKER).touch()
        evaluator.add_event_handler(Events.ITERATION_COMPLETED, self._name_doubts)
        evaluator.run()
        self._report(evaluator.data_loader)

    def _name_doubts(self, evaluator: Any) -> None:
        for item, output in zip(evaluator.state.batch, evaluator.state.output, strict=True):
            if (verdict := output.get("verdict")) and verdict.message:
                self.doubtful += verdict.status != Status.OK
                name = next(iter(item["mask_names"].values()))
                tqdm.write(f"Check {name} (quality {verdict.quality:.2f}): {verdict.message}")

    def _report(self, loader: FilmLoader) -> None:
        failed = [error for _, error in loader.failures if not isinstance(error, NotAnImage)]
        done, skipped = len(self.films) - len(loader.failures), len(loader.failures) - len(failed)
        print(f"Wrote {done} masks (1: the patient's right lung, 2: the left) to {self.output_dir}")
        if self.doubtful:
            print(f"Doubtful, and named above: {self.doubtful}.")
        if skipped:
            print(f"Skipped, as not images: {skipped}.")
        if failed or not done:
            raise LungsegError(
                "\n  ".join([f"{len(failed) or skipped} files got no mask.", *map(str, failed)])
            )
