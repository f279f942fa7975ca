"""`lungseg evaluate`: masks from any tool, scored against reference masks."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

import cv2
import numpy as np
from tqdm import tqdm

from lungseg_monai.datasets import Labels, read_mask
from lungseg_monai.datasets.masks import UnnamedLabels
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.evaluation.pairing import pair_names
from lungseg_monai.evaluation.report import Summary, write_report
from lungseg_monai.evaluation.scores import FilmScore, Status, score_film
from lungseg_monai.evaluation.sources import (
    LUNGS,
    MaskFiles,
    ReferenceFilm,
    References,
    find_masks,
    find_references,
    read_lungs,
)


@dataclass(frozen=True)
class Options:
    """The command's options. `meaning` and `spacing` are the references'."""

    manifest: str | None = None
    labels: Labels | None = None
    predicted_labels: Labels | None = None
    meaning: str | None = None
    split: str | None = None
    spacing: tuple[float, float] | None = None
    workers: int | None = None


@dataclass(frozen=True)
class Evaluation:
    scores: list[FilmScore]
    summary: Summary
    notes: list[str]


def evaluate_masks(predicted: Path, reference: Path, out_dir: Path, options: Options) -> Evaluation:
    """Score every reference at `reference`, and write the report."""
    references = find_references(reference, options.manifest, options.labels, options.meaning)
    predictions = find_masks(predicted, references.meaning)
    notes = _check_meanings(predictions.meaning, references.meaning, options.meaning)
    if earlier := predictions.of_earlier_runs:
        notes.append(
            f"Masks with no row in results.csv, from earlier runs, perhaps of another model: {earlier}."
        )
    if references.labels and not (options.predicted_labels or predictions.labels):
        notes.append(
            f"Predictions with several labels are read as {references.labels}; see --predicted-labels."
        )

    names = list(predictions.paths)
    if predicted.is_file() and reference.is_file() and len(references.films) == 1:
        paired = {0: 0}
    else:
        paired = pair_names([film.names for film in references.films], names)
    if not paired:
        raise LungsegError(
            f"No prediction's name fits a reference's. The first ones are {names[0]} and "
            f"{references.films[0].names[0]}."
        )
    if unpaired := sorted(set(range(len(names))) - set(paired.values())):
        notes.append(
            f"Predictions without a reference, not scored: {len(unpaired)}, such as {names[unpaired[0]]}."
        )
    pairs = [
        (film, predictions.paths[names[paired[index]]] if index in paired else None)
        for index, film in enumerate(references.films)
        if options.split in (None, film.split)
    ]
    if not pairs:
        raise UsageError(
            f"No reference is in the split '{options.split}'. Splits come from a manifest and its films."
        )

    if any(path and _is_nifti(path) != _is_nifti(film.names[-1]) for film, path in pairs):
        notes.append("NIfTI masks are laid over other formats as ITK does, with the first axis across.")

    out_dir.mkdir(parents=True, exist_ok=True)  # fail now, and not after the work
    scorer = _Scorer(references, predictions, options)
    # Decoding and the metrics release the GIL. OpenCV's count respects affinity and container limits.
    with ThreadPoolExecutor(options.workers or cv2.getNumberOfCPUs()) as pool:
        work = pool.map(lambda pair: scorer.score(*pair), pairs)
        scores = list(tqdm(work, total=len(pairs), unit="film", disable=None, leave=False))

    context = {
        "predicted": predicted,
        "reference": reference,
        "manifest": options.manifest,
        "meaning": references.meaning or predictions.meaning or LUNGS,
        "labels": references.labels,
        "predicted_labels": options.predicted_labels or predictions.labels,
        "spacing": options.spacing,
        "predictions_without_reference": len(unpaired),
    }
    return Evaluation(scores, write_report(scores, out_dir, context), notes + _notes_on(scores))


def _check_meanings(predicted: str | None, reference: str | None, stated: str | None) -> list[str]:
    """Refuse lungs against whole lungs, and say what is assumed where a side does not tell."""
    said = {"predictions": predicted, "references": reference}
    if stated and reference != stated:
        raise UsageError(f"--meaning says {_words(stated)}, but the references are {_words(reference)}.")
    if predicted and reference and predicted != reference:
        raise UsageError(
            f"The predictions are {_words(predicted)} and the references are {_words(reference)}, which "
            f"differ by the lung behind the heart. Predict with --masks {reference.replace('_', '-')}."
        )
    unknown = " and ".join(side for side, meaning in said.items() if not meaning)
    if not unknown:
        return []
    meaning = predicted or reference or LUNGS
    return [
        f"The {unknown} are taken for {_words(meaning)}: "
        f"{'without' if meaning == LUNGS else 'with'} the part behind the heart."
    ]


def _is_nifti(path: PurePath) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def _words(meaning: str | None) -> str:
    return str(meaning).replace("_", " ")


@dataclass(frozen=True)
class _Scorer:
    references: References
    predictions: MaskFiles
    options: Options

    def score(self, film: ReferenceFilm, path: Path | None) -> FilmScore:
        dataset = self.references.dataset
        try:
            reference = film.read()
        except UnnamedLabels as error:
            raise UsageError(f"The reference {film.case}: {error}") from error
        except (LungsegError, OSError) as error:
            names = dataset, film.split, film.group, film.case, film.patient or film.case
            return FilmScore(*names, Status.BAD_REFERENCE, message=str(error))

        predicted, problem = None, ""
        try:
            predicted = self._read_prediction(path) if path else None
        except UnnamedLabels as error:
            cause = str(error).replace("--labels", "--predicted-labels").removesuffix(", or with --manifest")
            raise UsageError(f"The prediction {path} {cause}") from error
        except (LungsegError, OSError) as error:
            problem = f"{path}: {error}"
        score = score_film(
            predicted,
            reference.lungs,
            self.options.spacing or reference.spacing,
            dataset=dataset,
            split=film.split,
            group=film.group,
            case=film.case,
            patient=film.patient,
        )
        if problem and score.status == Status.MISSING:
            return replace(score, status=Status.UNREADABLE, message=problem)
        return score

    def _read_prediction(self, path: Path) -> np.ndarray:
        if self.options.predicted_labels:
            return read_mask(path, self.options.predicted_labels).lungs
        return read_lungs(path, self.predictions.labels or self.references.labels).lungs


def _notes_on(scores: Sequence[FilmScore]) -> list[str]:
    what = {
        Status.OK: "Predictions of another size",
        Status.EMPTY: "Empty predictions, counted as Dice 0",
        Status.MISSING: "Missing predictions, counted as Dice 0",
        Status.UNREADABLE: "Unreadable predictions, counted as Dice 0",
        Status.BAD_REFERENCE: "Bad references, not scored",
    }
    notable = [score for score in scores if score.status != Status.OK or score.message]
    first = {score.status: score for score in reversed(notable)}
    return [
        f"{what[status]}: {count}, such as {first[status].case}. {first[status].message}".strip()
        for status, count in Counter(score.status for score in notable).items()
    ]
