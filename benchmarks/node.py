"""Check that `lungseg serve` loses and doubles nothing under faults, and compare its rate with `predict`.

python benchmarks/node.py [--count 1000] [--size 1024] [--model NAME|FILE|tiny] [--only faults|rate]

Needs the test extra and DCMTK's storescu. Everything listens on loopback. `--model tiny --size 256` is the
quickest. The senders and the destination share the node's cores, which counts against the node.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
from pydicom.data import get_testdata_file

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the tests' peers

from lungseg_monai.io import read_radiograph
from tests.inference.tiny_model import write_model
from tests.io.dicoms import levels, make_dicom, save_dicom
from tests.serving.peers import Archive, Node, pixels, source_of, storescu, until

SENDERS, LEAST_RATIO, PATIENCE = 4, 0.5, 3600
KILLS, OUTAGE = (0.15, 0.45, 0.8), (0.3, 0.6)  # as shares of the films


def make_films(folder: Path, count: int, size: int, tiny: bool) -> dict[Path, str]:
    """Return each file with its UID. A real model gets the chest film of pydicom-data."""
    if tiny:
        picture = pixels(size, size)
    else:
        chest = read_radiograph(get_testdata_file("RG1_UNCR.dcm", download=False)).pixels
        picture = levels(cv2.resize(chest, (size, size), interpolation=cv2.INTER_AREA) / chest.max(), 4095)
    folder.mkdir()
    datasets = (make_dicom(picture, 12, PatientID=str(number)) for number in range(count))
    return {save_dicom(film, folder / f"{film.PatientID}.dcm"): film.SOPInstanceUID for film in datasets}


@contextmanager
def running(folder: Path, options: list[str], count: int) -> Iterator[tuple[Node, Archive]]:
    folder.mkdir()
    with ExitStack() as stack:
        archive = Archive().start()
        stack.callback(archive.stop)
        archive.keep = lambda event: event.request.AffectedSOPInstanceUID
        node = Node(folder, "--destination", archive.address, "--max-backlog", 2 * count, *options)
        stack.callback(node.kill)
        yield node.start(), archive


@contextmanager
def sending(node: Node, files: list[Path]) -> Iterator[None]:
    """As a modality does: after a failure, go on from the first film that was not acknowledged."""
    given_up = threading.Event()

    def send(left: list[Path]) -> None:
        while left and not given_up.is_set():
            done = storescu(node.port, left[:500])[0]
            left = left[done:]
            given_up.wait(0 if done else 0.2)

    with ThreadPoolExecutor(SENDERS) as senders:
        jobs = [senders.submit(send, files[number::SENDERS]) for number in range(SENDERS)]
        try:
            yield
            for job in jobs:
                job.result()
        finally:
            given_up.set()
    until(lambda: not any(node.spool.glob("films/*")) and not any(node.spool.glob("results/*")), PATIENCE)


def check_faults(folder: Path, films: dict[Path, str], options: list[str]) -> dict[str, bool]:
    files = list(films)
    with running(folder, options, len(files)) as (node, archive):
        archive.keep = lambda event: (
            source_of(event.dataset),
            event.dataset.Modality,
            event.dataset.SOPInstanceUID,
        )

        def restart() -> None:
            node.kill()
            node.start()

        events = [
            *((share, restart) for share in KILLS),
            *zip(OUTAGE, (archive.stop, archive.start), strict=True),
        ]
        # Half of the way is accepting and half is segmenting, so that each fault meets work in progress.
        with sending(node, files + files[::20]):
            for share, event in sorted(events, key=lambda pair: pair[0]):
                until(lambda share=share: progress(node) >= share * len(files), PATIENCE)
                event()
    distinct = set(archive.stored)
    kinds = Counter(kind for _, kind, _ in distinct)
    print(
        f"{len(KILLS)} kills. Objects sent again, under the same UID: {len(archive.stored) - len(distinct)}"
    )
    expected = Counter((uid, kind) for uid in films.values() for kind in ("SEG", "SR"))
    claim = f"{len(files)} films gave {kinds['SEG']} SEGs and {kinds['SR']} SRs, one of each for every film"
    return {claim: Counter(stored[:2] for stored in distinct) == expected}


def progress(node: Node) -> float:
    time.sleep(0.1)
    log = node.log
    return (log.count(": accepted") + sum(map(log.count, (": ok", ": review", ": no result")))) / 2


def check_rate(folder: Path, films: dict[Path, str], options: list[str]) -> dict[str, bool]:
    """Both are timed from their start to their last object."""
    files, source = list(films), next(iter(films)).parent
    with cpu_use("node", len(files)):
        started = time.perf_counter()
        with running(folder, options, len(files)) as (node, archive):
            with sending(node, files):
                pass
            node_rate = len(files) / (time.perf_counter() - started)
            node.stop()
    with cpu_use("predict", len(files)):
        formats = ["--format", "dicom-seg,dicom-sr"]
        command = [sys.executable, "-m", "lungseg_monai", "predict", source, "-o", folder / "out", "-q"]
        started = time.perf_counter()
        subprocess.run([*command, *formats, *options], check=True)
        predict_rate = len(files) / (time.perf_counter() - started)
    written = len(list(folder.glob("out/**/*.dcm")))
    ratio = node_rate / predict_rate
    return {
        "both gave two objects for each film": len(archive.stored) == written == 2 * len(files),
        f"films/s, node {node_rate:.1f} and predict {predict_rate:.1f}: {ratio:.3f}": ratio >= LEAST_RATIO,
    }


@contextmanager
def cpu_use(name: str, count: int) -> Iterator[None]:
    def cpu() -> list[float]:
        return [sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_CHILDREN, resource.RUSAGE_SELF)]

    before = cpu()
    yield
    children, own = (1000 * (now - then) / count for now, then in zip(cpu(), before, strict=True))
    print(f"{name}: CPU ms a film: {children:.0f}, and {own:.0f} in this script", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--size", type=int, default=1024, help="of a film's sides")
    parser.add_argument("--model", help="as for predict, or 'tiny' for the tests' hand-made one")
    parser.add_argument("--workers")
    parser.add_argument("--only", choices=["faults", "rate"])
    args = parser.parse_args()
    checks: dict[str, bool] = {}
    with tempfile.TemporaryDirectory() as scratch:
        films = make_films(Path(scratch, "films"), args.count, args.size, args.model == "tiny")
        if args.model == "tiny":
            args.model = write_model(Path(scratch, "tiny.onnx"))
        elif args.model and Path(args.model).exists():
            args.model = Path(args.model).absolute()  # the node runs in the repository's root
        options = [f"--{name}={getattr(args, name)}" for name in ("model", "workers") if getattr(args, name)]
        for name, check in (("faults", check_faults), ("rate", check_rate)):
            if args.only in (None, name):
                checks |= check(Path(scratch, name), films, options)
    for claim, holds in checks.items():
        print("pass" if holds else "FAIL", claim)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
