"""Preprocessing for any 2D picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from monai.data import MetaTensor
from torch import Tensor
from torch.nn import functional

from monai_ood.transforms.orientation import as_picture
from monai_ood.transforms.preprocessing import Prepared, Preprocessing, without_repeated_channels

_LUMINANCE = torch.tensor([0.299, 0.587, 0.114])[:, None, None]
_SMALLEST_SIDE = 16


@dataclass
class Pictures(Preprocessing):
    """Scales intensities to 0…1 and resizes. `fit` fills in whatever is None.

    Args:
        size: rows and columns; by default the training pictures' median, reduced to `longest_side`.
        channels: 3 if any training picture has colour. Grey and colour pictures are converted to match.
        value_range: black and white, where the training data are deeper than 8 bits. Otherwise each file's own.
    """

    size: Sequence[int] | None = None
    longest_side: int = 128
    channels: int | None = None
    value_range: Sequence[float] | None = None

    spatial_dims = 2
    levels = ("picture",)
    examples = 1000
    bounded = True

    def fit(self, images: Sequence[MetaTensor]) -> None:
        pictures = [as_picture(image)[0] for image in images]
        if self.size is None:
            median = np.median([picture.shape[1:] for picture in pictures], 0)
            self.size = [max(_SMALLEST_SIDE, round(side)) for side in median * min(1, self.longest_side / median.max())]
        if self.channels is None:
            usual = self.channel_count(images)
            coloured = any(len(without_repeated_channels(picture)) == 3 for picture in pictures)
            self.channels = 3 if usual == 1 and coloured else usual
        deep = [picture for image, picture in zip(images, pictures, strict=True) if _eight_bit_white(image) is None]
        if self.value_range is None and len(deep) > 0.8 * len(pictures):
            lows, highs = np.array([[picture.min().item(), picture.max().item()] for picture in deep]).T
            self.value_range = [float(np.quantile(lows, 0.05)), float(np.quantile(highs, 0.95))]

    def __call__(self, image: MetaTensor) -> Prepared:
        picture, undo = as_picture(image)
        shape = picture.shape[1:]
        black, white = self._range(image, picture)
        scaled = _resized((self._converted(picture) - black) / (white - black), self.size or shape)
        return Prepared(scaled[None], lambda items: undo(_resized(items[0], shape)))

    def _range(self, image: MetaTensor, picture: Tensor) -> Sequence[float]:
        if self.value_range is not None:
            return self.value_range
        white = image.meta["white"] or _eight_bit_white(image)
        return (0, white) if white else (picture.min().item(), picture.max().item())

    def _converted(self, picture: Tensor) -> Tensor:
        if (len(picture), self.channels) == (1, 3):
            return picture.expand(3, -1, -1)
        if (len(picture), self.channels) == (3, 1) and len(without_repeated_channels(picture)) == 3:
            return (picture * _LUMINANCE).sum(0, keepdim=True)
        return self.with_channels(picture)


def _eight_bit_white(image: MetaTensor) -> float | None:
    """255, or 1 for an array of shares; None for deeper data."""
    if image.meta["white"]:
        return 255 if image.meta["white"] == 255 else None
    low, high = image.as_tensor().aminmax()
    return None if low < -0.5 or high > 255 else 1 if high <= 1.5 else 255


def _resized(picture: Tensor, size: Sequence[int]) -> Tensor:
    if tuple(picture.shape[1:]) == tuple(size):
        return picture
    return functional.interpolate(picture[None], tuple(size), mode="bilinear", antialias=True)[0]
