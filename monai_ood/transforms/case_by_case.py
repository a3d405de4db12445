"""MONAI's own random transforms as the augmentation of a batch."""

from contextlib import suppress
from typing import Any

import torch
from monai import transforms
from torch import Tensor

from monai_ood.errors import InputError
from monai_ood.parts import describe


class CaseByCase:
    """Applies a MONAI transform to each image, seeded from torch, so that a fit repeats and resumes exactly.

    Args:
        steps: array transforms, or dictionary transforms of the key "image".
    """

    def __init__(self, steps: Any) -> None:
        self._chain = transforms.Compose(steps).flatten()
        self.steps = [_recorded(step) for step in self._chain.transforms]

    def __call__(self, images: Tensor) -> Tensor:
        self._chain.set_random_state(int(torch.randint(2**31, ())))
        keyed = any(isinstance(step, transforms.MapTransform) for step in self._chain.transforms)
        if not keyed:
            return torch.stack([_plain(self._chain(image.clone())) for image in images])
        with transforms.allow_missing_keys_mode(self._chain):
            return torch.stack([_plain(self._chain({"image": image.clone()})["image"]) for image in images])


def _plain(image: Any) -> Tensor:
    return image.as_tensor() if hasattr(image, "as_tensor") else image


def _recorded(step: Any) -> Any:
    """For the model's record of its training, which nothing is rebuilt from."""
    with suppress(InputError):
        return describe(step)
    return type(step).__name__
