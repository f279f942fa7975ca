"""Time every interface beside its floor and its baseline. Use a machine that does nothing else.

    python benchmarks/speed.py [--only start predict workers evaluate prepare train] [--device cuda]

Needs the test extra. The floor is decoding the same files on all cores with the fastest library. The peer is
lungVAE's network with no reading or writing. Commands are timed from their start to their end.
"""

import argparse
import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from films import DECODERS, KINDS, REAL_FILM, copies, picture
from PIL import Image

from lungseg_monai import Segmenter
from lungseg_monai.inference.batch.workers import usable_cores
from lungseg_monai.io import write_mask_png
from lungseg_monai.io.spreadsheet import read_csv

LUNGSEG = shutil.which("lungseg", path=Path(sys.executable).parent)
CORES = usable_cores()
SMALL, LARGE = "PNG 1024²", "PNG 4892×4020"
FLOOR_SECONDS = 1.5


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def command(*words: Any) -> float:
    return seconds(partial(subprocess.run, list(map(str, words)), check=True, stdout=subprocess.DEVNULL))


def apart(function: str, *arguments: Any) -> Any:
    """Call `module.function` in a new process, so that this one stays free of PyTorch and its threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call, function, *arguments).result()


def _call(function: str, *arguments: Any) -> Any:
    module, name = function.split(".")
    return getattr(import_module(module), name)(*arguments)


def _decode(decoder: str, path: Path, count: int) -> float:
    cv2.setNumThreads(1)
    DECODERS[decoder](path)
    return seconds(lambda: [DECODERS[decoder](path) is None for _ in range(count)]) / count


def floor(path: Path, decoders: tuple[str, ...]) -> tuple[float, str]:
    """Return the seconds a file of the fastest decoder on all cores, and its name."""
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        trials = {name: pool.submit(_decode, name, path, 2) for name in decoders}
        once, fastest = min((trial.result(), name) for name, trial in trials.items())
        jobs = [pool.submit(_decode, fastest, path, max(2, int(FLOOR_SECONDS / once))) for _ in range(CORES)]
        return 1 / sum(1 / job.result() for job in jobs), fastest


def all_masks(segment: Segmenter, film: Path) -> int:
    """A result fills each mask only when it is read."""
    result = segment(film)
    return result.lungs.size + result.whole_lungs.size + result.heart.size


class Benchmark:
    def __init__(self, scratch: Path, args: argparse.Namespace) -> None:
        self.scratch, self.args = scratch, args

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch), "files")

    def film(self, name: str) -> Path:
        kind = KINDS[name]
        if not (path := self.scratch / f"{name}{kind.suffix}").exists():
            kind.write(path, picture(self.args.film, kind.shape, kind.bits))
        return path

    def predict_seconds(self, name: str, count: int, *options: Any) -> float:
        films, out = copies(self.film(name), self.folder(), count)[0].parent, self.folder()
        taken = command(LUNGSEG, "predict", films, "-o", out, "-q", "--device", self.args.device, *options)
        if sum(bool(row["lungs_mask"]) for row in read_csv(out / "results.csv")) != count:
            sys.exit(f"Not every {name} got a mask.")
        return taken / count

    def start(self) -> Iterator[str]:
        monai = min(command(sys.executable, "-c", "import monai") for _ in range(2))
        one = np.median([self.predict_seconds(SMALL, 1) for _ in range(5)])
        usage = np.median([command(LUNGSEG, "--help") for _ in range(5)])
        yield f"import monai: {monai:.2f} s"
        yield f"one PNG from a cold start: {one:.3f} s, 1/{monai / one:.1f} of that (goal: 1/6)"
        yield f"--help: {usage:.3f} s, 1/{monai / usage:.0f} of that (goal: 1/20)"

    def predict(self) -> Iterator[str]:
        peer, names = apart("baselines.peer_seconds"), [name for name in KINDS if self.args.kind in name]
        few = [copies(self.film(name), self.folder(), max(8, KINDS[name].count // 5)) for name in names]
        folders = [films[0].parent for films in few]
        bundles = apart("baselines.bundle_seconds", "lungseg", folders, self.folder())
        segment = Segmenter(threads=1, device=self.args.device)
        yield f"The peer takes {1000 * peer:.0f} ms a film. Milliseconds a film on {CORES} cores:\n"
        yield "| Film | Floor | `predict` | × floor | × faster than the peer | `Segmenter` | Bundle |"
        yield "|---" * 7 + "|"
        for name, films, bundle in zip(names, few, bundles, strict=True):
            least, decoder = floor(films[0], KINDS[name].decoders)
            ours = self.predict_seconds(name, CORES * KINDS[name].count)
            segment(films[0])
            with ThreadPoolExecutor(CORES) as pool:
                python = seconds(list, pool.map(partial(all_masks, segment), films * CORES)) / CORES
            yield (
                f"| {name} | {1000 * least:.1f} ({decoder}) | {1000 * ours:.1f} | {ours / least:.2f} | "
                f"{peer / ours:.1f} | {1000 * python / len(films):.1f} | {1000 * bundle / len(films):.0f} |"
            )

    def workers(self) -> Iterator[str]:
        one, two = (self.predict_seconds(SMALL, 1000, "--workers", count) for count in (1, 2))
        yield f"two workers against one: {one / two:.2f} times (goal: 1.8)"

    def large_masks(self) -> tuple[Path, Path]:
        paths = self.scratch / "predicted.png", self.scratch / "reference.png"
        write_mask_png(paths[0], Segmenter()(self.film(LARGE)).lungs > 0)
        Image.fromarray(255 * Segmenter("fvae_tta")(self.film(LARGE)).lungs.clip(0, 1)).save(paths[1])
        return paths

    def evaluate(self) -> Iterator[str]:
        masks, out, count = self.large_masks(), self.folder(), 8 * CORES
        folders = [copies(mask, self.folder(), count)[0].parent for mask in masks]
        ours = command(LUNGSEG, "evaluate", *folders, "-o", out) / count
        row = next(read_csv(out / "scores.csv"))
        theirs, expected = apart("baselines.monai_scores", *masks)
        scores = [float(row[key]) for key in ("dice", "hd95_px", "surface_distance_px")]
        same = "the same" if np.allclose(scores, expected, rtol=1e-4) else f"OTHER ({scores}, {expected})"
        least = sum(floor(mask, KINDS[LARGE].decoders)[0] for mask in masks)
        yield (
            f"scoring a 20-megapixel pair: {1000 * ours:.0f} ms (floor {1000 * least:.0f}); MONAI's metrics "
            f"{1000 * theirs:.0f} ms, with {same} values: {theirs / ours:.1f} times (goal: 2)"
        )

    def prepare(self) -> Iterator[str]:
        data, files = self.folder(), (self.film(LARGE), self.large_masks()[1])
        films, masks = (
            copies(f, data / name, 12) for f, name in zip(files, ("images", "masks"), strict=True)
        )
        for number, film in enumerate(films):  # equal files would count as one patient
            film.unlink()
            film.write_bytes(files[0].read_bytes() + bytes(number))
        command(LUNGSEG, "data", "add", data, "--name", "large", "-o", data / "large.yaml")
        pairs = list(zip(films, masks, strict=True))[: 2 * CORES]
        ours, stock = apart("baselines.preparation_seconds", data / "large.yaml", pairs)
        least = sum(floor(file, KINDS[LARGE].decoders)[0] for file in files)
        yield (
            f"caching a 20-megapixel pair for training: {1000 * ours:.0f} ms (floor {1000 * least:.0f}); "
            f"MONAI's stock transforms {1000 * stock:.0f} ms: {stock / ours:.1f} times"
        )

    def train(self) -> Iterator[str]:
        on_gpu = self.args.device != "cpu"
        for preset, films in (("cpu", 624 if on_gpu else 312), ("paper", 633 if on_gpu else 6)):
            manifest = apart("training.write_set", self.folder(), films)
            run = manifest, preset, self.args.device, films
            (ours, in_network), stock = (apart(f"training.time_{side}", *run) for side in ("bundle", "stock"))
            yield (
                f"training fvae_tta, preset {preset}: {films / ours:.1f} films/s; stock {films / stock:.1f}: "
                f"{stock / ours:.2f} times (goal: 2.5); {1 - in_network / ours:.1%} outside the network"
            )


def main() -> None:
    parts = ("start", "predict", "workers", "evaluate", "prepare", "train")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--kind", default="", help="only the films whose name holds this, such as PNG")
    parser.add_argument("--film", type=Path, default=REAL_FILM, help="the chest that all files show")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.only:
            for line in getattr(Benchmark(Path(scratch), args), part)():
                print(line, flush=True)
            print()


if __name__ == "__main__":
    main()
