"""The page's folder. Data are scripts, since a page that was opened from disk may fetch nothing else."""

# Paths are text here: for a long list, Path objects cost several times the time and the memory.
# ruff: noqa: PTH118

import json
import os
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from lungseg_monai.errors import UsageError
from lungseg_monai.inference.batch.folder import ResultFolder
from lungseg_monai.inference.batch.journal import Journal, Record
from lungseg_monai.inference.batch.progress import progress_bar
from lungseg_monai.inference.batch.workers import Crash, run_jobs
from lungseg_monai.inference.structures import STRUCTURES
from lungseg_monai.io.atomic import write_bytes
from lungseg_monai.io.layout import Layout
from lungseg_monai.io.result_names import REVIEW_NAME
from lungseg_monai.review.results import STATUS_ORDER, Results, Row, record_of
from lungseg_monai.review.sources import PictureJob, Problem, find_source, make_picture, picture_name

FORMAT = 1

_STATIC = Path(__file__).with_name("static")
_MARKER = ".lungseg-review"
_FILMS_IN_A_SCRIPT = 200
_SHOWN_BY_BROWSERS = (".png", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Options:
    folder: Path | None = None
    films: Path | None = None  # where the films are now
    pictures: float = 500  # for each status
    workers: int | None = None
    quiet: bool = False


@dataclass(frozen=True)
class Summary:
    page: Path
    rows: int
    tree: str
    shown: Counter[str]  # of films: "picture", "link" or "outlines"
    problems: Counter[Problem]


def write_page(out_dir: Path, options: Options) -> Summary:
    out = ResultFolder(out_dir)
    results = Results(out)
    if options.films and not options.films.is_dir():
        raise UsageError(f"{options.films} is not a folder.")
    folder = _claim(options.folder or out.path / REVIEW_NAME)
    with closing(Journal(out.state)) as journal:
        films = _Films(results, journal, folder / "pictures", options)
        films.make_pictures()
        starts = range(0, len(results.rows), _FILMS_IN_A_SCRIPT)
        for number, start in enumerate(starts):
            described = [films.describe(row) for row in results.rows[start : start + _FILMS_IN_A_SCRIPT]]
            _write_script(folder / "films" / f"{number}.js", f"lungsegFilms[{number}]", described)
    _write_script(folder / "run.js", "lungsegRun", _describe_run(out, results, films.problems))
    for name in ("review.css", "review.js", "index.html"):
        write_bytes(folder / name, (_STATIC / name).read_bytes())
    _keep_only(folder / "films", {f"{number}.js" for number in range(len(starts))})
    _keep_only(folder / "pictures", films.pictures_in_use)
    return Summary(folder / "index.html", len(results.rows), results.tree, films.shown, films.problems)


class _Films:
    """What the page shows of each film."""

    def __init__(self, results: Results, journal: Journal, pictures: Path, options: Options) -> None:
        self._results, self._journal, self._folder, self._options = results, journal, pictures, options
        self._pictures = {path.name for path in pictures.glob("*.jpg")}
        self._failed: dict[str, Problem] = {}
        self._here, self._copies = str(Path.cwd()), str(options.films.absolute()) if options.films else None
        self.pictures_in_use: set[str] = set()
        self.shown: Counter[str] = Counter()
        self.problems: Counter[Problem] = Counter()

    def make_pictures(self) -> None:
        jobs = list(self._picture_jobs())
        finished = run_jobs(make_picture, jobs, self._options.workers)
        with closing(finished), progress_bar(len(jobs), self._options.quiet) as bar:
            for job, problem in finished:
                if problem:
                    self._failed[job.source] = Problem.UNREADABLE if isinstance(problem, Crash) else problem
                else:
                    self._pictures.add(job.path.name)
                bar.update()

    def describe(self, row: Row) -> dict[str, Any]:
        record = record_of(row, self._journal)
        if not record or not record.cells:
            return {}
        film = {name: value for name, value in record.cells.items() if name not in Row._fields}
        source, picture = self._source(row, record), picture_name(record)
        if isinstance(source, Problem):
            film["problem"] = source
            self.problems[source] += 1
        if picture in self._pictures:
            film["picture"] = f"pictures/{picture}"
            self.pictures_in_use.add(picture)
        # A browser shows 12 bits in a PNG of 16 as black.
        elif film["bits"] == 8 and source.lower().endswith(_SHOWN_BY_BROWSERS):
            film["link"] = Path(source).as_uri()
        self.shown[next(way for way in ("picture", "link", "outlines") if way in film)] += 1
        return film

    def _picture_jobs(self) -> Iterator[PictureJob]:
        seen: Counter[str] = Counter()
        for row in self._results.rows:
            record = record_of(row, self._journal) if seen[row.status] < self._options.pictures else None
            if record and (cells := record.cells):
                seen[row.status] += 1
                source, picture = self._source(row, record), picture_name(record)
                if picture not in self._pictures and not isinstance(source, Problem):
                    layout = Layout(*map(bool, cells["layout"]))
                    yield PictureJob(
                        source, layout, (cells["rows"], cells["columns"]), self._folder / picture
                    )

    def _source(self, row: Row, record: Record) -> str | Problem:
        # The table's own path finds films that have moved together with the current folder.
        places = os.path.join(self._results.tree, row.key), os.path.join(self._here, row.input)
        source = find_source(record, places, self._copies and os.path.join(self._copies, row.key))
        return self._failed.get(source, source)


def _describe_run(out: ResultFolder, results: Results, problems: Counter[Problem]) -> dict[str, Any]:
    """Return what filters need of every film. The rest is loaded when a film is shown."""
    messages = {text: index for index, text in enumerate(dict.fromkeys(row.message for row in results.rows))}
    return {
        "format": FORMAT,
        "folder": str(out.path.resolve()),
        "start": os.path.join(results.start, ""),
        "tree": results.tree,
        "model": results.model,
        "finished": f"{datetime.fromtimestamp(out.table.stat().st_mtime):%Y-%m-%d %H:%M}",
        "problems": problems,
        "colours": {structure.name: structure.colour for structure in STRUCTURES},
        "filmsInAScript": _FILMS_IN_A_SCRIPT,
        "statuses": STATUS_ORDER,
        "messages": list(messages),
        "name": [row.input for row in results.rows],
        "status": [STATUS_ORDER.index(row.status) for row in results.rows],
        "quality": [row.quality for row in results.rows],
        "message": [messages[row.message] for row in results.rows],
    }


def _claim(folder: Path) -> Path:
    if folder.exists() and not (folder / _MARKER).exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists, and was not written by lungseg review. Choose another with -o.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    return folder


def _write_script(path: Path, variable: str, value: Any) -> None:
    write_bytes(path, f"{variable} = {json.dumps(value, separators=(',', ':'))};\n".encode())


def _keep_only(folder: Path, names: Container[str]) -> None:
    for path in folder.glob("*"):
        if path.name not in names and path.is_file():
            path.unlink()
