"""The largest image that is decoded."""

from lungseg_monai.io.errors import UnreadableImage

MAX_PIXELS = 100_000_000
TOO_LARGE = f"the image is over the limit of {MAX_PIXELS // 1_000_000} megapixels"


def checked_shape(rows: int, columns: int) -> tuple[int, int]:
    """Return the shape that a header declares, unless it is empty or over the limit."""
    rows, columns = int(rows), int(columns)
    if rows < 1 or columns < 1:
        raise UnreadableImage(f"the image has no pixels ({rows} rows, {columns} columns)")
    if rows * columns > MAX_PIXELS:
        raise UnreadableImage(f"{TOO_LARGE} ({rows} rows, {columns} columns)")
    return rows, columns
