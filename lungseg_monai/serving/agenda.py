"""A queue for several threads, whose items can be put off."""

import heapq
import itertools
import math
import threading
import time
from pathlib import Path
from typing import NamedTuple

_LONGEST_DELAY = 600


class Task(NamedTuple):
    path: Path
    failures: int = 0


class Agenda:
    def __init__(self) -> None:
        self._waiting: list[tuple[float, int, Task]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._closed = False

    def put(self, task: Task, delay: float = 0) -> None:
        with self._changed:
            heapq.heappush(self._waiting, (time.monotonic() + delay, next(self._order), task))
            self._changed.notify_all()

    def put_off(self, task: Task) -> int:
        """Queue a task that failed, with twice the delay each time, and return that in seconds."""
        delay = min(2**task.failures, _LONGEST_DELAY)
        self.put(Task(task.path, task.failures + 1), delay)
        return delay

    def take(self, patience: float = math.inf, leave: int = 0) -> Task | None:
        """Return the task that is due first, when `leave` others remain.

        Return None after `patience` seconds, or once closed.
        """
        deadline = time.monotonic() + patience
        with self._changed:
            while not self._closed:
                now, due = time.monotonic(), self._waiting[0][0] if len(self._waiting) > leave else math.inf
                if due <= now:
                    return heapq.heappop(self._waiting)[-1]
                if deadline <= now:
                    break
                self._changed.wait(min(due, deadline, now + _LONGEST_DELAY) - now)
        return None

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
