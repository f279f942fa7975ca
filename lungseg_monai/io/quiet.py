"""Keep decoders' complaints from users: they are noise, and may quote a patient's details."""

import logging
import threading
import warnings
from contextlib import ExitStack

_LOGGERS = ("pydicom", "PIL", "tifffile", "imagecodecs", "nibabel")


class _Quiet:
    """`warnings.catch_warnings` is global: the first thread in starts it, and the last one out ends it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._readers:
                self._undo.enter_context(warnings.catch_warnings(action="ignore"))
                for logger in map(logging.getLogger, _LOGGERS):
                    self._undo.callback(setattr, logger, "handlers", logger.handlers)
                    self._undo.callback(setattr, logger, "propagate", logger.propagate)
                    logger.handlers, logger.propagate = [logging.NullHandler()], False
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                self._undo.close()


quiet = _Quiet()
