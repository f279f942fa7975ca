"""Errors that users can act on. Commands and bundles print them without a traceback."""

import difflib
from collections.abc import Iterable


class LungsegError(Exception):
    """Bad input or a missing resource. The message names the cause and, where known, the fix."""


class UsageError(LungsegError):
    """A command line that cannot be carried out as typed."""


class MachineFault(LungsegError):
    """What would fail every further film too, and so ends a batch."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice nearest to a mistyped word."""
    nearest = difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0)
    return f"Did you mean '{nearest[0]}'?" if nearest else ""
