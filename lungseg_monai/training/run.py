"""A training run: its folder, its history and its checkpoints."""

import math
import time
from dataclasses import replace
from typing import Any

from filelock import FileLock, Timeout
from ignite.engine import Engine, Events

from lungseg_monai import __version__
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.io.atomic import PARTIAL_PREFIX
from lungseg_monai.io.spreadsheet import write_csv
from lungseg_monai.networks import SegmentationNetwork
from lungseg_monai.training import hardware, messages, runs, weights
from lungseg_monai.training.data import TrainingData
from lungseg_monai.training.hardware import say
from lungseg_monai.training.settings import TrainingSettings


def check_folder(settings: TrainingSettings) -> None:
    """Refuse an `output_dir` in which a new run would overwrite weights."""
    folder = settings.output_dir
    if folder.resolve().is_relative_to((settings.bundle_root / "models").resolve()):
        raise UsageError(f"--output_dir {folder} would touch the bundle's own weights.")
    taken = any((folder / name).exists() for name in (runs.SETTINGS, runs.BEST, runs.LAST, "metrics.csv"))
    if hardware.from_first_process(taken) and not settings.resumed:
        raise UsageError(
            f"{folder} already holds a run. Continue it with --resume {folder}, or choose another."
        )


class TrainingRun:
    """Runs a trainer from the start or from `last.pt`, and keeps what each epoch gives."""

    def __init__(
        self, settings: TrainingSettings, data: TrainingData, network: SegmentationNetwork, evaluator: Engine
    ) -> None:
        self.settings, self.data, self.network, self.evaluator = settings, data, network, evaluator
        self.folder = settings.output_dir
        self.history: list[dict[str, float]] = []
        # Weights have also seen what their ancestors and their teachers saw.
        before = [source.record for source in (settings.start_from, *settings.teachers) if source]
        self.record = weights.Record(
            bundle=settings.bundle,
            arguments=network.arguments,
            image_size=settings.image_size,
            preset=settings.preset,
            demo=settings.preset == "demo",
            outputs=data.outputs,
            trained_on=list(dict.fromkeys([*(name for r in before for name in r.trained_on), *data.names])),
            fingerprints=sorted(set(data.fingerprints).union(*(r.fingerprints for r in before))),
        )

    @property
    def best(self) -> dict[str, float]:
        return max(self.history, key=lambda row: row["val_dice"])

    def train(self, trainer: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / ".lock")
        try:
            if hardware.rank() == 0:
                lock.acquire(blocking=False)
                for leftover in self.folder.glob(f"{PARTIAL_PREFIX}*"):  # of a run that was killed
                    leftover.unlink()
            self._restore(trainer)
            self._write_settings(finished=False)
            say(messages.opening(self.settings, len(self.history)))
            if len(self.history) < self.settings.epochs and not self._has_stalled():
                hardware.tune_for_training(self.settings.device)
                self.epoch_began = time.monotonic()
                trainer.run()
            self._write_settings(finished=True)
        except Timeout as error:
            raise LungsegError(f"{self.folder} is being trained by another process.") from error
        except (KeyboardInterrupt, OSError) as error:
            error.add_note(messages.how_to_resume(self.settings))
            raise
        finally:
            lock.release()
        if self._has_stalled():
            say(f"Stopped early: no better validation Dice in {self.settings.patience} epochs.")
        say(messages.closing(self.settings, self.data.describe(), self.best))

    def _restore(self, trainer: Any) -> None:
        if not (self.settings.resumed and (self.folder / runs.LAST).is_file()):
            return
        last = weights.load(self.folder / runs.LAST)
        if last["films"] != self.data.fingerprints:
            raise LungsegError(
                f"The training films have changed. Start a new run with --weights {self.folder}."
            )
        self.history = last["history"]
        trainer.optimizer.load_state_dict(last["optimizer"])
        trainer.state.epoch = len(self.history)
        trainer.state.iteration = len(self.history) * trainer.state.epoch_length
        if last["scaler"] and trainer.amp:
            trainer.add_event_handler(Events.STARTED, lambda: trainer.scaler.load_state_dict(last["scaler"]))

    def end_epoch(self, trainer: Any) -> None:
        """Record the epoch, keep the best weights, save the state, and stop if the run has stalled."""
        scores, earlier = trainer.state.metrics, self.history[-1] if self.history else {"seconds": 0}
        if not math.isfinite(scores["loss"]):
            raise LungsegError("Training diverged: the loss is not a number. Try a lower --learning_rate.")
        now, row = time.monotonic(), {"epoch": trainer.state.epoch}
        row["films_seen"] = trainer.state.iteration * self.settings.batch_size * hardware.world_size()
        row["seconds"] = round(earlier["seconds"] + now - self.epoch_began, 2)
        row["learning_rate"] = trainer.optimizer.param_groups[0]["lr"]
        row |= {name if name.startswith("kl_") else f"train_{name}": value for name, value in scores.items()}
        row |= {f"val_{name}": value for name, value in self.evaluator.state.metrics.items()}
        self.history.append(row)
        self.epoch_began = now
        if hardware.rank() == 0:
            self._save(trainer, row)
        if self._has_stalled():
            trainer.terminate()

    def _save(self, trainer: Any, row: dict[str, Any]) -> None:
        record = replace(self.record, epoch=row["epoch"], val_dice=row["val_dice"])
        state = weights.labelled_state(self.network, record)
        if row is self.best:
            weights.save(state, self.folder / runs.BEST)
        write_csv(self.folder / "metrics.csv", list(row), self.history)
        # Last of all: a run killed before this line repeats the epoch, and so writes the same again.
        last = {
            "format": weights.FORMAT,
            "weights": state,
            "optimizer": trainer.optimizer.state_dict(),
            "scaler": trainer.scaler.state_dict() if trainer.scaler else None,
            "history": self.history,
            "films": self.data.fingerprints,
        }
        weights.save(last, self.folder / runs.LAST)

    def _has_stalled(self) -> bool:
        return bool(self.history) and 0 < self.settings.patience <= len(self.history) - self.best["epoch"]

    def _write_settings(self, finished: bool) -> None:
        facts = {
            "version": __version__,
            "trained_on": self.record.trained_on,
            "parameters": sum(parameter.numel() for parameter in self.network.parameters()),
            "device": str(self.settings.device),
            "precision": self.settings.precision_name,
            "finished": finished,
        }
        if hardware.rank() == 0:
            runs.write_settings(self.folder, self.settings.stored() | facts)
