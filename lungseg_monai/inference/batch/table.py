"""`results.csv`: a row for each input."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path

from lungseg_monai.inference.batch.film import Cells, was_segmented
from lungseg_monai.inference.batch.outputs import MASK_FOLDERS, Outputs
from lungseg_monai.inference.model_info import ModelInfo
from lungseg_monai.io.spreadsheet import write_csv
from lungseg_monai.processing.measurements import Measurements

COLUMNS = (
    *("input", "status", "message", "quality"),
    *(f"{mask}_mask" for mask in MASK_FOLDERS),
    *(field.name for field in fields(Measurements)),
    *("rows", "columns", "row_spacing_mm", "column_spacing_mm", "spacing_source"),
    *("model_name", "model_version"),
)


def write_table(
    path: Path, results: Iterable[tuple[str, str, Cells]], outputs: Outputs, model: ModelInfo
) -> Counter[tuple[str, str]]:
    """Write rows from each input's path, name and cells. Return the count of each status and message."""
    counts: Counter[tuple[str, str]] = Counter()

    def rows() -> Iterator[Cells]:
        for given, name, cells in results:
            counts[cells["status"], cells["message"]] += 1
            row = {"input": given, **cells, "model_name": model.name, "model_version": model.version}
            if was_segmented(cells) and outputs.wanted_for(cells["status"]):
                for file in outputs.files(name):
                    row.setdefault(f"{file.mask}_mask", file.path)
            yield row

    write_csv(path, COLUMNS, rows())
    return counts
