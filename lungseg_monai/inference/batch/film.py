"""The work on one film: from its file to its masks and its cells in the table."""

import errno
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lungseg_monai.errors import LungsegError, MachineFault
from lungseg_monai.inference.batch.outputs import FORMATS, Content, OutputFile, Outputs
from lungseg_monai.inference.segmenter import Result, Segmenter
from lungseg_monai.inference.structures import trace_outlines
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io import NotAnImage, NotARadiograph
from lungseg_monai.processing.anatomy import LUNGS

Cells = dict[str, Any]

_DECIMALS = 4
_EVERY_FILM_WOULD_FAIL = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def predict_film(
    segment: Segmenter, outputs: Outputs, out_dir: Path, source: str, files: Sequence[OutputFile]
) -> Cells:
    """Segment a film and write `files`. It raises only if every further film would fail too."""
    try:
        result = segment(source, outputs.needed_masks)
    except MachineFault:
        raise
    except NotAnImage as error:
        return no_result(Status.SKIPPED, str(error))
    except NotARadiograph as error:
        return no_result(Status.REJECTED, str(error))
    except LungsegError as error:
        return no_result(Status.ERROR, str(error))
    except Exception as error:  # its own words may quote the film
        return no_result(Status.ERROR, f"the film could not be segmented ({type(error).__name__})")
    wanted, from_dicom = outputs.wanted_for(result.status), result.film.header is not None
    try:
        for file in files:
            if wanted and file.is_possible(from_dicom):
                content = Content(result, file.masks, segment.model.info, outputs.formats)
                FORMATS[file.format].write(out_dir / file.path, content)
    except Exception as error:
        if getattr(error, "errno", None) in _EVERY_FILM_WOULD_FAIL:
            raise
        cause = getattr(error, "strerror", None) or type(error).__name__
        cause = error if isinstance(error, LungsegError) else cause
        return no_result(Status.ERROR, f"the mask cannot be written: {cause}")
    return _cells(result, measured=wanted) | {"dicom": from_dicom} | _view(result, outputs)


def no_result(status: Status, message: str) -> Cells:
    return {"status": status.value, "message": message}


def was_segmented(cells: Cells) -> bool:
    return "quality" in cells


def _cells(result: Result, measured: bool) -> Cells:
    film = result.film
    numbers = {"quality": result.quality, **(asdict(result.measurements) if measured else {})}
    cells = {
        "status": result.status.value,
        "message": result.message,
        **{name: round(value, _DECIMALS) for name, value in numbers.items() if value is not None},
        "rows": film.shape[0],
        "columns": film.shape[1],
    }
    if film.spacing:
        cells["row_spacing_mm"], cells["column_spacing_mm"] = film.spacing
        cells["spacing_source"] = film.spacing_source
    return cells


def _view(result: Result, outputs: Outputs) -> Cells:
    """Return what `lungseg review` needs in order to draw the film, whichever formats were written."""
    masks = (LUNGS, *outputs.masks) if outputs.wanted_for(result.status) else ()
    film = result.film
    return {
        "layout": [int(step) for step in film.layout],
        "bits": 8 * film.pixels.itemsize,
        "outlines": trace_outlines(result, masks),
    }
