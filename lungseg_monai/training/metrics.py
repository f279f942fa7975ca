"""An epoch's scores, gathered on the device so that no step waits for them."""

from typing import Any

import numpy as np
import torch
from ignite.engine import Engine, Events
from torch import Tensor, distributed, nn

from lungseg_monai.evaluation import OVERLAP_KEYS, overlap_scores
from lungseg_monai.training.hardware import world_size


class EpochScores:
    """Puts the mean over films of the loss, both papers' overlap scores and each KL in `state.metrics`.

    An evaluator computes no loss of its own, so it needs `loss`.
    """

    def __init__(self, loss: nn.Module | None = None) -> None:
        self.loss = loss
        self.rows: list[Tensor] = []

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, lambda: self.rows.clear())
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._finish)

    @torch.no_grad()
    def _add(self, engine: Engine) -> None:
        output: Any = engine.state.output
        logits, *others = output["pred"] if isinstance(output["pred"], tuple) else (output["pred"],)
        kl = [values for values in others if values.ndim == 1]  # findings have a row a film
        masks = output["label"][0] if isinstance(output["label"], tuple) else output["label"]
        loss = self.loss(logits, masks) if self.loss else output["loss"]
        logits, masks = first_known_mask(logits, masks)
        found, true = (logits > 0).flatten(1), (masks >= 0.5).flatten(1)
        tp, positive, lung = (mask.count_nonzero(1) for mask in (found & true, found, true))
        counts = torch.stack([tp, positive - tp, lung - tp, found.shape[1] - positive - lung + tp], dim=1)
        self.rows.append(torch.cat([counts, torch.cat([loss[None], *kl]).expand(len(counts), -1)], dim=1))

    def _finish(self, engine: Engine) -> None:
        rows = torch.cat(self.rows)
        table = np.array([[1, *_overlaps(row[:4]), *row[4:]] for row in rows.tolist()])
        has_lungs = (rows[:, 0] + rows[:, 2] > 0).cpu().numpy()
        totals = torch.from_numpy(table[has_lungs].sum(0)).to(rows.device)
        if world_size() > 1:
            distributed.all_reduce(totals)
        names = [*OVERLAP_KEYS, "loss", *(f"kl_{level + 1}" for level in range(rows.shape[1] - 5))]
        engine.state.metrics = dict(zip(names, (totals[1:] / totals[0]).tolist(), strict=True))


def first_known_mask(logits: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Return, as (N, H, W), the channel of each film by which it is scored: lungs, or else whole lungs."""
    films, channels = torch.arange(len(masks), device=masks.device), (masks[:, :, 0, 0] >= 0).byte().argmax(1)
    return logits[films, channels], masks[films, channels]


def _overlaps(counts: list[float]) -> list[float]:
    scores = overlap_scores(*counts)
    return [scores[key] for key in OVERLAP_KEYS]
