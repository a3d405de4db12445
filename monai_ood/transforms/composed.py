"""MONAI's own transforms as a model's preprocessing."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from monai import transforms
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.errors import InputError
from monai_ood.parts import describe, is_saveable_transform
from monai_ood.transforms.preprocessing import Prepared, Preprocessing

_LOADING = (transforms.LoadImage, transforms.LoadImaged)
# Reading gives a float tensor with its channels first already.
_DONE_BY_READING = (
    *_LOADING,
    *(transforms.EnsureChannelFirst, transforms.EnsureType, transforms.ToTensor),
    *(transforms.EnsureChannelFirstd, transforms.EnsureTyped, transforms.ToTensord),
)


@dataclass
class Composed(Preprocessing):
    """Applies MONAI's spatial, cropping and intensity transforms, and undoes them for the map. Get one from `of`.

    Args:
        steps: array transforms, or dictionary transforms of the key "image". They must give every case one size.
        transposed: a picture's columns come before its rows, as `LoadImage` has them.
    """

    steps: Sequence[Any] = ()
    spatial_dims: int = 2
    transposed: bool = False
    channels: int | None = None
    shape: Sequence[int] | None = None

    def __post_init__(self) -> None:
        self.levels = ({1: "signal", 2: "picture", 3: "volume"}[self.spatial_dims],)

    @classmethod
    def of(cls, given: Any, spatial_dims: int) -> Preprocessing:
        """`given` is a `Compose`, one transform or a list of them; a `Preprocessing` stays as it is."""
        if isinstance(given, Preprocessing):
            return given
        listed = transforms.Compose(given).flatten().transforms
        steps = [step for step in listed if not isinstance(step, _DONE_BY_READING)]
        steps = [step for step in steps if "image" in getattr(step, "keys", ["image"])]
        keys = [key for step in listed for key in getattr(step, "keys", ())]
        if keys and "image" not in keys:
            raise InputError(f"the preprocessing must call its key 'image', not {keys[0]!r}")
        for step in steps:
            if isinstance(step, transforms.Randomizable):
                raise InputError(f"{type(step).__name__} is random: give it as the augmentation, not as preprocessing")
            if not is_saveable_transform(type(step)):
                raise InputError(
                    f"{type(step).__name__} cannot be saved as data. Use MONAI's spatial, cropping and intensity "
                    "transforms, or subclass monai_ood.transforms.Preprocessing"
                )
        describe(steps)  # refuses now what could not be saved after the fit
        return cls(steps, spatial_dims, any(isinstance(step, _LOADING) for step in listed))

    def fit(self, images: Sequence[MetaTensor]) -> None:
        self.channels = self.channels or len(images[0])
        self.shape = self.shape or list(self(images[0]).items.shape[1:])

    def __call__(self, image: MetaTensor) -> Prepared:
        values, affine = self.with_channels(image.as_tensor()).clone(), image.affine.clone()
        one_slice = values.ndim == 4 and self.spatial_dims == 2
        flipped = self.transposed and values.ndim == 3
        thin = values.shape.index(1, 1) if one_slice else 0
        values = values.squeeze(thin) if one_slice else values.mT if flipped else values
        result = MetaTensor(values, affine)
        for step in self.steps:
            result = _applied(step, step, result)
        if self.shape and list(result.shape) != list(self.shape):
            found, wanted = ("×".join(map(str, shape)) for shape in (result.shape, self.shape))
            raise InputError(f"the preprocessing makes it {found}, and other cases {wanted}: end it with a fixed size")
        undo = partial(self._undone, result.affine, result.applied_operations)

        def to_input(items: Tensor) -> Tensor:
            back = undo(items[0])
            return back.unsqueeze(thin) if one_slice else back.mT if flipped else back

        return Prepared(result.as_tensor().float()[None], to_input)

    def _undone(self, affine: Tensor, operations: list[Any], values: Tensor) -> Tensor:
        result = MetaTensor(values.clone(), affine, applied_operations=deepcopy(operations))
        for step in reversed(self.steps):
            if isinstance(step, transforms.InvertibleTransform):
                result = _applied(step, step.inverse, result)
        return torch.as_tensor(result.array, dtype=torch.float32)


def _applied(step: Any, function: Any, image: MetaTensor) -> MetaTensor:
    try:
        if not isinstance(step, transforms.MapTransform):
            return function(image)
        with transforms.allow_missing_keys_mode(step):
            return function({"image": image})["image"]
    except (ValueError, RuntimeError, LookupError) as error:
        raise InputError(f"{type(step).__name__} failed on it: {' '.join(str(error).split())[:200]}") from error
