"""Transforms that consult a trained `LungsegNet`."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection
from monai.inferers import Inferer, SimpleInferer
from monai.transforms import MapTransform

from lungseg_monai.inference.findings import NOT_A_CHEST, Findings, View, look_at
from lungseg_monai.io import NotARadiograph
from lungseg_monai.processing.anatomy import HEART, LUNGS, UNKNOWN, WHOLE_LUNGS, Logits
from lungseg_monai.processing.cleaning import clean
from lungseg_monai.processing.geometry import Box
from lungseg_monai.transforms.films import Data


@torch.no_grad()
def _ask(network: Any, method: Callable[[torch.Tensor], torch.Tensor], images: np.ndarray) -> np.ndarray:
    return method(torch.from_numpy(images)[:, None].to(next(network.parameters()))).cpu().numpy()


class PutRightd(MapTransform):
    """Turn and invert the prepared film as the network finds needful, and refuse what is no frontal chest.

    It runs the encoder by itself, so that the bundle's network stays a plain map from films to masks.
    """

    def __init__(self, keys: KeysCollection, network: Any) -> None:
        super().__init__(keys)
        self.network = network

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        (key,) = self.keys
        sighting = look_at(View(data["film"], data.get("box", Box()), data[key]), self._find)
        if not sighting.is_chest:
            raise NotARadiograph(f"{data['path']}: {NOT_A_CHEST}")
        film, box, image = sighting.view
        return {**data, key: image, "film": film, "box": box, "note": sighting.note}

    def _find(self, image: np.ndarray) -> tuple[Logits, Findings]:
        return {}, Findings.from_logits(_ask(self.network, self.network.findings, image[None])[0])


class FillMasksd(MapTransform):
    """Let teachers draw the masks that a training film lacks. The keys are the film and its stacked masks.

    Each teacher sees the film and its mirror image, and the mean of their probabilities is the label.
    The sets and groups in `redraw` lose their own masks first.
    Those in `children` are drawn by `childrens_teachers`.
    """

    def __init__(
        self,
        keys: KeysCollection,
        teachers: Sequence[Any],
        redraw: Sequence[str] = (),
        children: Sequence[str] = (),
        childrens_teachers: Sequence[Any] = (),
        inferer: Inferer | None = None,
    ) -> None:
        super().__init__(keys)
        self.teachers, self.redraw, self.inferer = teachers, set(redraw), inferer or SimpleInferer()
        self.children, self.childrens_teachers = set(children), childrens_teachers

    def __call__(self, data: Data) -> dict[Hashable, Any]:
        film_key, mask_key = self.keys
        if not self.teachers or data["split"] != "train" or not data[mask_key].any():
            return dict(data)
        names, masks = self.teachers[0].masks, data[mask_key]
        homes = {data["dataset"], f"{data['dataset']}/{data['group']}"}
        is_redrawn = self.redraw & homes
        teachers = self.childrens_teachers if self.children & homes else self.teachers
        own = {n: m for n, m in zip(names, masks, strict=True) if m[0, 0] != UNKNOWN and not is_redrawn}
        both = np.stack([data[film_key], data[film_key][:, ::-1]])
        looks = [_ask(teacher, partial(self.inferer, network=teacher), both) for teacher in teachers]
        logits = np.mean([[plain, mirrored[..., ::-1]] for plain, mirrored in looks], axis=(0, 1))
        drawn = {n: (1 + np.tanh(v / 2)) / 2 for n, v in clean(dict(zip(names, logits, strict=True))).items()}
        if LUNGS in own:
            drawn[WHOLE_LUNGS] = np.maximum(drawn.get(WHOLE_LUNGS, 0), own[LUNGS])
            drawn[HEART] = np.minimum(drawn.get(HEART, 0), 1 - own[LUNGS])
        if WHOLE_LUNGS in own:
            drawn[LUNGS] = np.minimum(drawn.get(LUNGS, 0), own[WHOLE_LUNGS])
        return {**data, mask_key: np.stack([(drawn | own)[name] for name in names])}
