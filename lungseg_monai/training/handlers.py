"""Ignite handlers that steer training. None keeps state that a resumed run would have to restore."""

from typing import Any

import numpy as np
import torch
from ignite.engine import Engine, Events
from monai.transforms import Compose
from torch import distributed, nn

from lungseg_monai.training import hardware
from lungseg_monai.training.data import ShuffledBatches
from lungseg_monai.training.run import TrainingRun


class SeedEachEpoch:
    """Derives all randomness from the seed, the epoch and the process, so a run can resume at any epoch."""

    def __init__(self, seed: int, batches: ShuffledBatches, augmentation: Compose) -> None:
        self.seed, self.batches, self.augmentation = seed, batches, augmentation

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, self)

    def __call__(self, engine: Engine) -> None:
        seeds = np.random.SeedSequence([self.seed, engine.state.epoch, hardware.rank()]).generate_state(2)
        torch.manual_seed(int(seeds[0]))
        self.augmentation.set_random_state(int(seeds[1]))
        self.batches.shuffle(self.seed, engine.state.epoch)
        # Ignite would otherwise go on with the last epoch's iterator.
        engine.set_data(self.batches)


class LearningRateSchedule:
    """Raises the rate over the first `warmup` share of the steps; `decay` then lowers it linearly to 0."""

    def __init__(self, learning_rate: float, warmup: float = 0.0, decay: bool = False) -> None:
        self.learning_rate, self.warmup, self.decay = learning_rate, warmup, decay

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_STARTED, self)

    def __call__(self, engine: Any) -> None:
        step, steps = engine.state.iteration, engine.state.max_epochs * engine.state.epoch_length
        factor = min(step / max(self.warmup * steps, 1), 1 - self.decay * (step - 1) / steps)
        for group in engine.optimizer.param_groups:
            group["lr"] = self.learning_rate * factor * group.get("share", 1)


class RecordEpochs:
    """Hands each validated epoch to the run, which writes `metrics.csv` and the checkpoints."""

    def __init__(self, run: TrainingRun) -> None:
        self.run = run

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_COMPLETED, self.run.end_epoch)


class ShareBatchNorm:
    """Gives every process the first one's running statistics, so all validate the network that is saved."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def attach(self, engine: Engine) -> None:
        if hardware.world_size() > 1:
            engine.add_event_handler(Events.STARTED, self)

    def __call__(self, engine: Engine) -> None:
        for buffer in self.network.buffers():
            distributed.broadcast(buffer, src=0)
