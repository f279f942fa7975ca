"""Train and evaluate every network with the users' own commands, doing only what is not done yet."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lungseg_monai.bundling.catalogue import find_bundle
from lungseg_monai.datasets import find_datasets
from lungseg_monai.errors import LungsegError
from lungseg_monai.evaluation import read_summary

ABLATION = ("fvae_tta", "unet_fvae", "unet")
NETWORKS = (*ABLATION, "resunetpp", "resunet", "attention_unet", "segnet", "lf_seg", "vae_unet", "fcn")
_TEST_SETS = {"jsrt", "openist", "nih100"}


@dataclass(frozen=True)
class Reproduction:
    dataset_dir: Path
    out_dir: Path
    preset: str
    jobs: int = 1
    imagenet: str | None = None
    training_options: Sequence[str] = ()

    def run(self, networks: Sequence[str], ablation_seeds: int) -> None:
        """Finish all runs that can be finished, then raise an error if any could not."""
        plan = [
            (name, seed)
            for seed in range(ablation_seeds)
            for name in networks
            if seed == 0 or name in ABLATION
        ]
        pool = ThreadPoolExecutor(self.jobs)
        try:
            failures = [failure for failure in pool.map(lambda job: self._finish(*job), plan) if failure]
        finally:
            pool.shutdown(cancel_futures=True)
        if failures:
            raise LungsegError("\n".join([f"{len(failures)} of {len(plan)} runs failed:", *failures]))

    def _finish(self, name: str, seed: int) -> str | None:
        run = self.out_dir / name / f"seed-{seed}"
        settings = (
            json.loads((run / "settings.json").read_bytes()) if (run / "settings.json").exists() else {}
        )
        data = ["--dataset_dir", str(self.dataset_dir.absolute())]
        steps = []
        if not settings.get("finished") or settings["preset"] != self.preset:
            options = [
                "--resume" if settings else "--output_dir",
                str(run.absolute()),
                "--preset",
                self.preset,
            ]
            options += ["--imagenet", self.imagenet] if self.imagenet and name == "fcn" else []
            steps.append(("train", [*options, "--seed", str(seed), *data, *self.training_options]))
        if steps or not self._is_evaluated(run):
            steps.append(("evaluate", ["--weights", str(run.absolute()), *data]))
        log = run.with_suffix(".log")
        for config, options in steps:
            print(f"{name}, seed {seed}: {config} (log: {log})", flush=True)
            if self._run_config(find_bundle(name) / "configs" / f"{config}.json", options, log):
                cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
                return f"  {name}, seed {seed} ({log}): {cause}"
        return None

    def _is_evaluated(self, run: Path) -> bool:
        summary = run / "evaluation" / "summary.json"
        if not summary.exists() or summary.stat().st_mtime < (run / "model.pt").stat().st_mtime:
            return False
        scored = {row["dataset"] for row in read_summary(summary.parent)["rows"]}
        return _TEST_SETS & find_datasets(self.dataset_dir).keys() <= scored

    def _run_config(self, config: Path, options: list[str], log: Path) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        threads = {"OMP_NUM_THREADS": str(max(1, cores // self.jobs))} if self.jobs > 1 else {}
        command = [sys.executable, "-m", "monai.bundle", "run", "--config_file", str(config), *options]
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a") as output:
            return subprocess.call(command, stdout=output, stderr=output, env=os.environ | threads)
