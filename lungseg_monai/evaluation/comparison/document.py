"""report.md, with a CSV for each of its tables and a PNG for each picture."""

import re
from collections.abc import Sequence
from pathlib import Path

from lungseg_monai.datasets import Case
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.evaluation.comparison import film_tables, training_tables
from lungseg_monai.evaluation.comparison.curves import plot_all_curves
from lungseg_monai.evaluation.comparison.film_tables import FilmKey, FilmSet
from lungseg_monai.evaluation.comparison.runs import Network, describe_differences, group_seeds, read_runs
from lungseg_monai.evaluation.comparison.sheet import find_cases, save_sheet
from lungseg_monai.evaluation.comparison.tables import Row, as_markdown, escape, save_table
from lungseg_monai.io.atomic import atomic_path

REPORT_FILE = "report.md"

_TITLE = "# Comparison of runs"
_READING = (
    "A figure is a mean over films; after ± comes its standard deviation over seeds. Rows marked *paper* "
    "are published figures: from Cao and Zhao 2021 on the test sets, and from the ResUNet++ paper for "
    "training and validation. They come from the authors' own sizes, recipes, copies of the data and "
    "hardware, so they are a guide and not a control."
)
_TESTS = (
    "Two-sided paired t-tests on each film's Dice, averaged over seeds, with Holm's correction within a "
    "table. They ask whether these weights differ on such films, and ignore that another seed gives other "
    "weights. *Seed spread* shows that: it is the larger of the two networks' standard deviations over seeds."
)
_SECOND_PAPER = (
    "At the epoch with the best validation Dice, as recorded while training. Networks with different loss "
    "functions have losses that do not compare. The paper's Dice for its baselines is 1 − loss, a soft "
    "Dice, and their mean IoU is one number throughout: neither compares with ours."
)


class _Document:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.blocks: list[str] = []

    def text(self, *blocks: str) -> None:
        self.blocks += blocks

    def table(self, name: str, rows: Sequence[Row], *introduction: str) -> None:
        """Add a table with its introduction, or neither if it has no rows."""
        if rows:
            save_table(rows, self.folder / f"{name}.csv")
            self.text(*introduction, as_markdown(rows), f"[{escape(name)}.csv]({name}.csv)")

    def picture(self, name: str) -> None:
        self.text(f"![{escape(name)}]({name})")


def compare_runs(paths: Sequence[Path], out_dir: Path, dataset_dir: Path | None = None) -> str:
    """Write the report on the runs at or below `paths`, and return its gist for the terminal."""
    report = out_dir / REPORT_FILE
    if report.exists() and not report.read_bytes().startswith(_TITLE.encode()):
        raise UsageError(f"{report} exists and is not a comparison. Choose another folder.")
    if dataset_dir is not None and not dataset_dir.is_dir():
        raise UsageError(f"{dataset_dir} is not a folder.")
    runs, unstarted = read_runs(paths)
    networks = group_seeds(runs)
    sets, set_notes = film_tables.gather_sets(networks)
    notes = describe_differences(networks) + set_notes
    notes += [f"{name} has finished no epoch, and is left out." for name in unstarted]

    document = _Document(out_dir)
    overview = film_tables.overview(sets, networks)
    document.table(
        "dice", overview, "## Dice", "At the references' own size. In brackets: the number of films."
    )
    cases = find_cases(runs, dataset_dir)
    shown = [films for films in sets if films.is_test] or sets
    for films, stem in zip(shown, _file_stems(shown), strict=True):
        _add_set(document, films, stem)
        notes += _add_sheet(document, films, cases, f"sheet_{stem}.png")
    _add_training(document, networks)

    warnings = ["## Notes", "\n".join(f"- {escape(note)}" for note in notes)] if notes else []
    with atomic_path(report) as partial:
        text = "\n\n".join([_TITLE, _READING, *warnings, *document.blocks]) + "\n"
        partial.write_text(text, encoding="utf-8", errors="replace")
    gist = [as_markdown(overview)] if overview else []
    return "\n".join([*gist, *(f"Note: {note}" for note in notes), f"Wrote {report}"])


def _file_stems(sets: Sequence[FilmSet]) -> list[str]:
    stems = [re.sub(r"[^a-z0-9]+", "_", films.name.lower()) for films in sets]
    return [stem if stems.count(stem) == 1 else f"{stem}-{index}" for index, stem in enumerate(stems)]


def _add_set(document: _Document, films: FilmSet, stem: str) -> None:
    document.text(f"## {escape(films.name)}: {len(films.films)} films")
    document.table(f"comparison_{stem}", film_tables.paper_table(films, films.networks), "### Comparison")
    document.table(
        f"reliability_{stem}",
        film_tables.reliability_table(films),
        "Intervals are by bootstrap over patients. The worst Dice and the failures are over all seeds.",
    )
    document.table(f"comparison_tests_{stem}", film_tables.comparison_tests(films), _TESTS)
    if len(ablation := film_tables.ablation_networks(films)) > 1:
        document.table(f"ablation_{stem}", film_tables.paper_table(films, ablation), "### Ablation")
        document.table(f"ablation_tests_{stem}", film_tables.ablation_tests(films), _TESTS)


def _add_sheet(document: _Document, films: FilmSet, cases: dict[FilmKey, Case], name: str) -> list[str]:
    """Add the sheet, or return a note on why there is none."""
    try:
        save_sheet(films, cases, document.folder / name)
    except (LungsegError, OSError) as error:
        return [f"No sheet of {films.name}: {error}"]
    document.text("### The same films under each network", "Ranked by mean Dice over networks; first seeds.")
    document.picture(name)
    return []


def _add_training(document: _Document, networks: Sequence[Network]) -> None:
    document.text("## Training and validation", _SECOND_PAPER)
    for phase, name in (("train", "training"), ("val", "validation")):
        document.table(name, training_tables.best_epoch_table(networks, phase), f"### {name.capitalize()}")
        plot_all_curves(networks, phase, document.folder / f"{name}_curves.png")
        document.picture(f"{name}_curves.png")
    document.table(
        "latents",
        training_tables.latents_table(networks),
        "## Latents",
        f"KL in the last epoch, in nats. A level below {training_tables.COLLAPSED_KL} counts as collapsed: "
        "its samples are the prior's noise, and tell next to nothing about the film.",
    )
    document.table("runs", training_tables.runs_table(networks), "## Runs")
