"""The files that cover a whole run: `results.csv`, with a row for each input, and the gathered formats."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path

from lungseg_monai.inference.batch.film import Cells, was_segmented
from lungseg_monai.inference.batch.folder import ResultFolder
from lungseg_monai.inference.batch.outputs import FORMATS, MASK_FOLDERS, Outputs
from lungseg_monai.inference.model_info import ModelInfo
from lungseg_monai.io.spreadsheet import write_csv
from lungseg_monai.processing.measurements import Measurements

COLUMNS = (
    *("input", "status", "message", "quality"),
    *(f"{mask}_mask" for mask in MASK_FOLDERS),
    *(field.name for field in fields(Measurements)),
    *("rows", "columns", "row_spacing_mm", "column_spacing_mm", "spacing_source"),
    *("model_name", "model_version", "dicom_seg", "dicom_sr", "overlay"),
)
_NOT_DICOM = "no DICOM result was written, since the source is not DICOM"


def table_rows(
    results: Iterable[tuple[str, str, Cells]], outputs: Outputs, model: ModelInfo
) -> Iterator[Cells]:
    """Yield rows from each input's path, name and cells. They hold more than the table's columns."""
    for number, (given, name, cells) in enumerate(results, start=1):
        row = {"number": number, "input": given, **cells}
        row |= {"model_name": model.name, "model_version": model.version}
        if was_segmented(cells) and outputs.wanted_for(cells["status"]):
            files = outputs.files(name)
            possible = [file for file in files if file.is_possible(cells["dicom"])]
            for file in possible:
                column = file.format if FORMATS[file.format].folder else f"{file.masks[0]}_mask"
                row.setdefault(column.replace("-", "_"), file.path)
            if possible != files:
                row["message"] = "; ".join(filter(None, (row["message"], _NOT_DICOM)))
        yield row


def write_tables(out: ResultFolder, rows: Callable[[], Iterable[Cells]], outputs: Outputs) -> None:
    """`results.csv` comes last, so that whoever waits for it finds the others."""

    def films(kind: str) -> Iterator[tuple[Cells, Path]]:
        return ((row, out.path / row[kind]) for row in rows() if kind in row)

    for kind in outputs.formats:
        if gathered := FORMATS[kind].gathered:
            gathered.write(out.path / gathered.name, partial(films, kind), outputs.masks)
    out.write_start()
    write_csv(out.table, COLUMNS, rows())
