"""A progress bar for a terminal or a log file."""

import sys

from tqdm import tqdm

_SECONDS_BETWEEN_LOGGED_BARS = 30


class _Bar(tqdm):
    monitor_interval = 0  # no thread, since the process forks


def progress_bar(total: int, quiet: bool) -> tqdm:
    interval = 0.1 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOGGED_BARS
    return _Bar(total=total, unit="file", disable=quiet or not total, mininterval=interval, miniters=1)
