"""One of several parts of a job, which run side by side and know nothing of each other."""

import hashlib
import os
from typing import NamedTuple


class Shard(NamedTuple):
    """Shard 0 is shard `total`, so that both 0 to N − 1 and 1 to N cover a job."""

    number: int
    total: int

    def owner(self, name: str) -> int:
        """Return the number of a film's shard, from 1. No other film's coming or going changes it."""
        digest = hashlib.blake2s(os.fsencode(name.replace(os.sep, "/")), digest_size=8).digest()
        return int.from_bytes(digest) % self.total + 1

    def owns(self, name: str) -> bool:
        return self.owner(name) == (self.number or self.total)
