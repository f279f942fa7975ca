"""What a run shows while it trains: a progress bar, TensorBoard events and pictures."""

import sys
import time
from pathlib import Path
from typing import Any

from ignite.engine import Engine, Events
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from lungseg_monai.evaluation import Overlay, plot_curves, save_overlays
from lungseg_monai.training import hardware
from lungseg_monai.training.metrics import first_known_mask
from lungseg_monai.training.run import TrainingRun

_SECONDS_BETWEEN_PICTURES = 60
_SAMPLES, _SAMPLES_A_ROW = 8, 4


class FirstProcessHandler:
    """A handler with `start`, `end_epoch` and `finish`, which only one of several processes runs."""

    def __init__(self, run: TrainingRun) -> None:
        self.run = run

    def attach(self, engine: Engine) -> None:
        if hardware.rank() == 0:
            engine.add_event_handler(Events.STARTED, self.start)
            engine.add_event_handler(Events.EPOCH_COMPLETED, lambda: self.end_epoch(self.run.history[-1]))
            engine.add_event_handler(Events.COMPLETED, self.finish)

    def start(self, engine: Any) -> None:
        raise NotImplementedError

    def end_epoch(self, row: dict[str, float]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        raise NotImplementedError


class ProgressBar(FirstProcessHandler):
    """One bar over the whole run, and a line an epoch, which tells the time left in a log file too."""

    def start(self, engine: Any) -> None:
        state = engine.state
        self.first_epoch, self.epochs, self.began = state.epoch, state.max_epochs, time.monotonic()
        steps = state.max_epochs * state.epoch_length
        self.bar = tqdm(
            total=steps, initial=state.iteration, unit="step", smoothing=0, leave=False, disable=None
        )
        engine.add_event_handler(Events.ITERATION_COMPLETED, lambda: self.bar.update())

    def end_epoch(self, row: dict[str, float]) -> None:
        pace = (time.monotonic() - self.began) / (row["epoch"] - self.first_epoch)
        self.bar.write(
            f"epoch {row['epoch']}/{self.epochs}  loss {row['train_loss']:.4f}  "
            f"validation Dice {row['val_dice']:.4f}{' (best)' if row is self.run.best else '':7}  "
            f"{tqdm.format_interval(pace * (self.epochs - row['epoch']))} left"
        )
        sys.stdout.flush()

    def finish(self) -> None:
        self.bar.close()


class TensorBoardEvents(FirstProcessHandler):
    def start(self, engine: Any) -> None:
        self.writer = SummaryWriter(self.run.folder, purge_step=engine.state.epoch + 1)

    def end_epoch(self, row: dict[str, float]) -> None:
        for name, value in row.items():
            self.writer.add_scalar(name, value, row["epoch"])
        self.writer.flush()

    def finish(self) -> None:
        self.writer.close()


class Pictures(FirstProcessHandler):
    """Draws `curves.png`, and `samples.png` of validation films as the best epoch segmented them."""

    def start(self, engine: Any) -> None:
        self.drawn_at = time.monotonic()
        self.latest: list[Overlay] = []
        self.best: list[Overlay] = []
        self.run.evaluator.add_event_handler(Events.STARTED, lambda: self.latest.clear())
        self.run.evaluator.add_event_handler(Events.ITERATION_COMPLETED, self._collect)

    def _collect(self, evaluator: Any) -> None:
        # The first film of every few batches, so that all sets are shown.
        state = evaluator.state
        every, each = max(1, state.epoch_length // _SAMPLES), -(-_SAMPLES // state.epoch_length)
        if (state.iteration - 1) % every == 0:
            shown = (
                state.output["image"][:, 0],
                *first_known_mask(state.output["pred"], state.output["label"]),
            )
            films, logits, labels = (part[:each].cpu().numpy() for part in shown)
            self.latest += map(Overlay, films, labels >= 0.5, logits > 0)

    def end_epoch(self, row: dict[str, float]) -> None:
        if row is self.run.best:
            self.best = [
                overlay._replace(caption=f"epoch {row['epoch']}") for overlay in self.latest[:_SAMPLES]
            ]
        if time.monotonic() - self.drawn_at > _SECONDS_BETWEEN_PICTURES:
            self.finish()

    def finish(self) -> None:
        folder: Path = self.run.folder
        plot_curves(folder / "metrics.csv", folder / "curves.png")
        shown = self.best or ([] if (folder / "samples.png").exists() else self.latest[:_SAMPLES])
        if shown:
            rows = [shown[start : start + _SAMPLES_A_ROW] for start in range(0, len(shown), _SAMPLES_A_ROW)]
            save_overlays(rows, folder / "samples.png")
        self.drawn_at = time.monotonic()
