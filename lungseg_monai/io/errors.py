"""Why a file gave no radiograph. Messages hold neither the path nor patient details."""

from lungseg_monai.errors import LungsegError


class NotAnImage(LungsegError):
    """A sound file of another kind: text, a DICOMDIR, a report."""


class NotARadiograph(LungsegError):
    """A sound image that cannot be a film: a CT slice, a volume, a constant image."""


class UnreadableImage(LungsegError):
    """An image, by its content or its name, that cannot be decoded."""


TRUNCATED = "the file is truncated"
