"""Measure a model as users get it: Dice, the cardiothoracic ratio, what it turns away, and its `quality`.

    python benchmarks/accuracy.py DATA -o OUT [--model NAME|FILE] [--split validation]

Needs the test extra. Choose recipes and thresholds with `--split validation` alone. OUT gets `films.csv`,
with a row for each film and fault, and `worst.png`, which shows patients' films.
"""

import argparse
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydicom import dcmread

from lungseg_monai import Segmenter
from lungseg_monai.datasets import Case, find_datasets, read_masks
from lungseg_monai.evaluation import Overlay, save_overlays
from lungseg_monai.evaluation.statistics import bootstrap_intervals
from lungseg_monai.inference.segmenter import Result
from lungseg_monai.io import NotARadiograph, read_radiograph
from lungseg_monai.io.spreadsheet import write_csv

Row = dict[str, Any]

HOSPITAL_SETS = ("covid_v7", "covid_radiologist", "unlabelled")
BAD_DICE, WORST_SHOWN = 0.85, 20
# A leg, CT, MR and ultrasound. They are given as arrays, so that no tag gives them away.
OTHER_DICOMS = (
    "RG3_UNCR",
    "693_UNCR",
    "MR2_UNCR",
    "MR-SIEMENS-DICOM-WithOverlays",
    "US1_UNCR",
    "JPEG2000_UNC",
)
PHOTOGRAPHS = (
    *(
        "astronaut",
        "brick",
        "camera",
        "cell",
        "chelsea",
        "clock_motion",
        "coffee",
        "coins",
        "grass",
        "gravel",
    ),
    *("horse", "hubble_deep_field", "ihc", "logo", "moon", "motorcycle_left", "page", "phantom", "retina"),
    *("rocket", "text"),
)


def noisy(film: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    return film + random.normal(0, 0.6 * strength, film.shape)


def burnt_out(film: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    lost = 0.75 * strength
    return film.clip(*np.quantile(film, (lost, 1) if random.random() < 0.5 else (0, 1 - lost)))


def covered(film: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    size = np.array(film.shape[::-1])
    centre, axes = random.uniform(0.2, 0.8, 2) * size, strength * random.uniform(0.4, 0.8, 2) * size
    return cv2.ellipse(film.copy(), (centre, axes, random.uniform(0, 180)), random.random(), cv2.FILLED)


def shielded(film: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Hide up to half of the film from one edge, flatly as a shutter does or with grain as lead does."""
    hidden = np.rot90(film := film.copy(), random.integers(4))
    hidden = hidden[: int(random.uniform(0.05, 0.5) * len(hidden))]
    hidden[:] = random.normal(random.random(), random.choice([0, 0.015]), hidden.shape)
    return film


def dice(mask: np.ndarray | None, reference: np.ndarray) -> float:
    return 0 if mask is None else 2 * (reference & (mask > 0)).sum() / (reference.sum() + (mask > 0).sum())


def width(mask: np.ndarray) -> int:
    return cv2.boundingRect(mask.astype(np.uint8))[2]


def kept(result: Result, mask: str) -> np.ndarray | None:
    return None if result.status == "rejected" else getattr(result, mask)


def verdict(result: Result) -> Row:
    return {"status": result.status.value, "message": result.message, "quality": result.quality}


def score(segment: Segmenter, case: Case, mask: str, random: np.random.Generator) -> Iterator[Row]:
    """Yield the film as it is, with one fault of a random strength, shielded, and in wrong poses."""
    reference, result = read_masks(case), segment(case.image)
    row = verdict(result) | {"dice": dice(kept(result, mask), reference.lungs), "form": "clean"}
    if reference.heart is not None and result.heart is not None:
        ratio = result.measurements.cardiothoracic_ratio or 0
        row["heart_dice"] = dice(kept(result, "heart"), reference.heart)
        row["ratio_error"] = abs(ratio - width(reference.heart) / width(reference.lungs))
    yield row | {"picture": Overlay(result.film.pixels, reference.lungs, getattr(result, mask))}

    film = cv2.normalize(result.film.pixels, None, 0, 1, cv2.NORM_MINMAX, cv2.CV_32F)
    fault = random.choice([noisy, burnt_out, covered])
    spoilt = segment(fault(film, random.uniform(0.1, 1), random))
    yield verdict(spoilt) | {"dice": dice(kept(spoilt, mask), reference.lungs), "form": fault.__name__}

    cut = segment(shielded(film, random.spawn(1)[0]))
    yield verdict(cut) | {"dice": dice(kept(cut, mask), reference.lungs), "form": "shielded"}

    inverted, turns = divmod(random.integers(1, 8), 4)
    posed = segment(np.rot90(1 - film if inverted else film, turns))
    upright = np.rot90(result.lungs, turns)
    agreement = min(dice(posed.lungs == side, upright == side) for side in (1, 2) if side in upright)
    yield verdict(posed) | {"agreement": agreement, "form": "posed"}
    yield verdict(segment(film[:, ::-1])) | {"form": "mirrored"}


def other_pictures() -> Iterator[tuple[str, Any]]:
    for name in OTHER_DICOMS:
        yield name, dcmread(files("data_store") / "data" / f"{name}.dcm").pixel_array
    for name in PHOTOGRAPHS:
        yield name, read_radiograph(next(Path(str(files("skimage")), "data").glob(f"{name}.*"))).pixels


def status_of(segment: Segmenter, source: Any) -> Row:
    try:
        return verdict(segment(source)) | {"form": "clean"}
    except NotARadiograph as error:
        return {"status": "rejected", "message": str(error), "form": "clean"}


def measure(segment: Segmenter, data: Path, split: str) -> Iterator[Row]:
    random = np.random.default_rng(0)
    for dataset in find_datasets(data).values():
        for case in dataset.split(split):
            names = {"set": dataset.name, "case": case.id, "patient": f"{dataset.name}/{case.patient}"}
            if not case.masks:
                yield names | status_of(segment, case.image)
                if dataset.name != "not_frontal_chest":
                    mirrored = read_radiograph(case.image).pixels[:, ::-1]
                    yield names | status_of(segment, mirrored) | {"form": "mirrored"}
            elif dataset.meaning in segment.model.info.outputs and not (
                case.group and case.group == dataset.trainable_group
            ):
                yield from (names | row for row in score(segment, case, dataset.meaning, random))
    for name, pixels in other_pictures() if split == "test" else ():
        yield {"set": "not_frontal_chest", "case": name, "patient": name} | status_of(segment, pixels)


def mean(rows: list[Row], key: str) -> str:
    values = np.array([[row[key]] for row in rows])
    ((low, high),) = bootstrap_intervals(values, [row["patient"] for row in rows])
    return f"{values.mean():.4f} ({low:.4f} to {high:.4f})"


def share(rows: list[Row], holds: Callable[[Row], bool]) -> str:
    count = sum(map(holds, rows))
    return f"{count} of {len(rows)} ({count / len(rows):.1%})" if rows else "no films"


def report(rows: list[Row]) -> Iterator[str]:
    def where(**cells: Any) -> list[Row]:
        return [row for row in rows if cells.items() <= row.items()]

    def is_ok(row: Row) -> bool:
        return row["status"] == "ok"

    scored = [row for row in rows if "dice" in row]
    for name in dict.fromkeys(row["set"] for row in scored):
        films = where(set=name, form="clean")
        worst = min(row["dice"] for row in films)
        yield f"{name}: Dice {mean(films, 'dice')}, worst {worst:.3f}; ok: {share(films, is_ok)}"
        if "heart_dice" in films[0]:
            yield f"  heart {mean(films, 'heart_dice')}; error of the ratio {mean(films, 'ratio_error')}"
    chests = [row for row in where(form="clean") if row["set"] != "not_frontal_chest"]
    yield f"other pictures kept from ok: {share(where(set='not_frontal_chest'), lambda row: not is_ok(row))}"
    yield f"  and rejected: {share(where(set='not_frontal_chest'), lambda row: row['status'] == 'rejected')}"
    yield f"frontal chests rejected: {share(chests, lambda row: row['status'] == 'rejected')}"
    yield f"hospital films ok: {share([row for row in chests if row['set'] in HOSPITAL_SETS], is_ok)}"
    yield f"posed, with the same lungs: {share(where(form='posed'), lambda row: row['agreement'] >= 0.98)}"
    yield f"mirrored films kept from ok: {share(where(form='mirrored'), lambda row: not is_ok(row))}"
    # Rejected films, with 0 for both, would flatter a correlation. So do shields, which do the most harm.
    scored = [row for row in scored if row["status"] != "rejected"]
    unshielded = [row for row in scored if row["form"] != "shielded"]
    for name, films in (("clean and spoilt films", unshielded), ("with the shielded too", scored)):
        correlation = np.corrcoef([(row["quality"], row["dice"]) for row in films], rowvar=False)[0, 1]
        yield f"quality against Dice, {name} ({len(films)}): r = {correlation:.3f}"
        bad = [row for row in films if row["dice"] < BAD_DICE]
        yield f"  masks below Dice {BAD_DICE} that are ok: {share(bad, is_ok)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--out", type=Path, required=True)
    parser.add_argument("--model")
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    args = parser.parse_args()
    rows = list(measure(Segmenter(args.model), args.data, args.split))
    worst = sorted((row for row in rows if "picture" in row), key=lambda row: row["dice"])[:WORST_SHOWN]
    caption = "{set} {dice:.3f} {status} q={quality:.3f}".format_map
    pictures = [row["picture"]._replace(caption=caption(row)) for row in worst]
    save_overlays(
        [pictures[start : start + 5] for start in range(0, len(pictures), 5)], args.out / "worst.png"
    )
    columns = [key for key in dict.fromkeys(key for row in rows for key in row) if key != "picture"]
    write_csv(args.out / "films.csv", columns, ({key: row.get(key) for key in columns} for row in rows))
    print("\n".join(report(rows)))


if __name__ == "__main__":
    main()
