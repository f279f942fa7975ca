"""The same films under each network."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from lungseg_monai.datasets import Case, Dataset, find_datasets, load_manifest, read_mask, read_reference
from lungseg_monai.errors import LungsegError
from lungseg_monai.evaluation.comparison.film_tables import FilmKey, FilmSet
from lungseg_monai.evaluation.comparison.runs import Run
from lungseg_monai.evaluation.pictures import Overlay, save_overlays
from lungseg_monai.io import read_radiograph

# Films are chosen by rank, so that the sheet cannot flatter.
_RANKS = {"worst": 0.0, "lower quartile": 0.25, "median": 0.5, "best": 1.0}


def find_cases(runs: Iterable[Run], dataset_dir: Path | None) -> dict[FilmKey, Case]:
    """Return the films that can still be found: in `dataset_dir`, or else where the runs read them."""
    places = dict.fromkeys(
        (dataset_dir or run.context.get("dataset_dir"), run.context.get("manifest"))
        for run in runs
        if run.scores
    )
    return {
        (case.dataset, case.id): case
        for folder, manifest in places
        for dataset in _datasets_at(Path(folder) if folder else None, manifest)
        for case in dataset.cases
    }


def _datasets_at(folder: Path | None, manifest: str | None) -> list[Dataset]:
    datasets: list[Dataset] = []
    # Runs are often compared on another machine than the one that holds the films.
    if folder:
        with suppress(LungsegError, OSError):
            datasets += find_datasets(folder).values()
    if manifest:
        with suppress(LungsegError, OSError):
            datasets.append(load_manifest(manifest, folder))
    return datasets


def save_sheet(films: FilmSet, cases: dict[FilmKey, Case], out_png: Path) -> None:
    """Draw a row for each chosen film, and a column for each network's first seed."""
    mean_dice = np.mean([films.values(network, "dice").mean(axis=0) for network in films.networks], axis=0)
    order = np.argsort(mean_dice, kind="stable")
    chosen: dict[int, str] = {}
    for rank, share in _RANKS.items():
        chosen.setdefault(int(order[round(share * (len(order) - 1))]), rank)

    rows = []
    for index, rank in chosen.items():
        key = films.films[index].dataset, films.films[index].case
        if key not in cases:
            raise LungsegError("its films were not found. Name their folder with --dataset_dir.")
        film = read_radiograph(cases[key].image, min_size=512)
        reference = film.to_upright(read_reference(cases[key]).lungs)
        row = [Overlay(film.pixels, reference, None, f"{key[1]}\n{rank}")]
        for network in films.networks:
            run = network.runs[0]
            score, path = films.scores[run][index], run.mask_path(*key)
            predicted = film.to_upright(read_mask(path).lungs) if path.is_file() else None
            remark = score.status if score.status.is_failure else "no mask file" if predicted is None else ""
            caption = f"{network.name}\nDice {score.dice:.4f} {remark}".strip()
            row.append(Overlay(film.pixels, reference, predicted, caption))
        rows.append(row)
    save_overlays(rows, out_png)
