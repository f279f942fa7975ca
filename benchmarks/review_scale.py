"""Time `lungseg review`, and its page in Chromium, on a run that is repeated to 100,000 rows.

python benchmarks/review_scale.py OUT [--rows N]    # OUT is any finished run, and is not changed
"""

import argparse
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path

from playwright.sync_api import sync_playwright

from lungseg_monai.inference.batch.folder import ResultFolder
from lungseg_monai.inference.batch.journal import Journal
from lungseg_monai.inference.batch.table import COLUMNS
from lungseg_monai.io.spreadsheet import write_csv

OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
ACTIONS = {
    "filter by status": "document.querySelector('[data-status]:enabled').click()",
    "search": "$('search').value = '123'; $('search').oninput()",
    "clear the filters": "$('reset').click()",
    "best first": "$('order').value = 'best'; $('order').onchange()",
    "next page": "$('next-page').click()",
    "mark": "document.querySelector('.card .mark').click()",
}


def repeat(small: ResultFolder, large: ResultFolder, count: int) -> None:
    """Give the small run's films many names, through links to their folder."""
    large.create()
    large.write_tree(f"{large.path}{os.sep}")
    large.write_start()
    with closing(Journal(small.state)) as old, closing(Journal(large.state)) as new:
        records = [record for record in old.values() if record.cells and "quality" in record.cells]
        for copy in range(count // len(records) + 1):
            (large.path / str(copy)).symlink_to(small.read_tree())
        for index, record in zip(range(count), cycle(records)):
            quality = round(max(0, record.cells["quality"] - random.expovariate(200)), 4)
            key = f"{index // len(records)}/{record.key}"
            new.add(record._replace(key=key, cells=record.cells | {"quality": quality}))
        write_csv(large.table, COLUMNS, ({"input": large.path / key, **new[key].cells} for key in new))


def time_page(page_file: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        page.goto(page_file.as_uri())
        print(f"open the page: {page.evaluate('performance.now()'):.0f} ms")
        for name, script in ACTIONS.items():
            timed = f"() => {{ const start = performance.now(); {script}; return performance.now() - start }}"
            print(f"{name}: {page.evaluate(timed):.0f} ms of script")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    args, options = parser.parse_known_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        repeat(ResultFolder(args.out), ResultFolder(Path(folder)), args.rows)
        started = time.monotonic()
        subprocess.run([sys.executable, "-m", "lungseg_monai", "review", folder, *options], check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
        print(f"lungseg review: {time.monotonic() - started:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB")
        time_page(Path(folder, "review", "index.html"))


if __name__ == "__main__":
    main()
