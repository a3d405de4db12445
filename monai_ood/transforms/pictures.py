"""Preprocessing for any 2D picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from monai.data import MetaTensor
from torch import Tensor
from torch.nn import functional

from monai_ood.errors import InputError
from monai_ood.transforms.bit_depth import brightest, common_white, is_deep, white_of_picture
from monai_ood.transforms.orientation import as_picture
from monai_ood.transforms.preprocessing import Prepared, Preprocessing, without_repeated_channels

_LUMINANCE = torch.tensor([0.299, 0.587, 0.114])[:, None, None]
_SMALLEST_SIDE = 16
_OWN_UNITS = (1.5, 32)  # a set whose brightest value lies between these holds neither shares nor 8 bits


@dataclass
class Pictures(Preprocessing):
    """Scales intensities to 0…1 and resizes. `fit` fills in whatever is None.

    Args:
        size: rows and columns; by default the training pictures' median, reduced to `longest_side`.
        channels: 3 if any training picture has colour. Grey and colour pictures are converted to match.
        value_range: black and white, where the training data are deeper than 8 bits. Otherwise 0 and white.
        white: the top of their bit depth. Pictures of another depth are brought to it. Physical values have none.
    """

    size: Sequence[int] | None = None
    longest_side: int = 128
    channels: int | None = None
    value_range: Sequence[float] | None = None
    white: float | None = None

    spatial_dims = 2
    levels = ("picture",)
    examples = 1000
    bounded = thread_safe = True

    def fit(self, images: Sequence[MetaTensor]) -> None:
        pictures = [as_picture(image)[0] for image in images]
        if self.size is None:
            median = np.median([picture.shape[1:] for picture in pictures], 0)
            self.size = [max(_SMALLEST_SIDE, round(side)) for side in median * min(1, self.longest_side / median.max())]
        if self.channels is None:
            usual = self.channel_count(images)
            coloured = any(len(without_repeated_channels(picture)) == 3 for picture in pictures)
            self.channels = 3 if usual == 1 and coloured else usual
        deep = list(filter(is_deep, images))
        self.white = self.white or common_white(deep)
        unstated = [brightest(image) for image in images if not image.meta["white"]]
        if len(unstated) == len(images) and _OWN_UNITS[0] < max(unstated) < _OWN_UNITS[1]:
            deep = list(images)
        if self.value_range is None and len(deep) > 0.8 * len(images):
            lows, highs = np.array([torch.stack(self._stored(image).aminmax()).tolist() for image in deep]).T
            self.value_range = [float(np.quantile(lows, 0.05)), float(np.quantile(highs, 0.95))]

    def __call__(self, image: MetaTensor) -> Prepared:
        picture, undo = as_picture(image)
        shape = picture.shape[1:]
        black, white = self._range(image)
        scaled = _resized((self._converted(picture) - black) / (white - black), self.size or shape)
        return Prepared(scaled[None], lambda items: undo(_resized(items[0], shape)))

    def _stored(self, image: MetaTensor) -> Tensor:
        """At the model's depth."""
        return image.as_tensor() * (self.white / white_of_picture(image, self.white) if self.white else 1)

    def _range(self, image: MetaTensor) -> Sequence[float]:
        """In the picture's own values."""
        if self.value_range is None:
            return 0, white_of_picture(image, self.white)
        if self.white:
            return [value * white_of_picture(image, self.white) / self.white for value in self.value_range]
        if image.meta["white"] == 255 and self.value_range[1] > 255:
            raise InputError(
                f"its scale is ambiguous: it has 8 bits, and the model was fitted on values up to "
                f"{self.value_range[1]:,.0f}. Give it as the training pictures were given"
            )
        return self.value_range

    def _converted(self, picture: Tensor) -> Tensor:
        if (len(picture), self.channels) == (1, 3):
            return picture.expand(3, -1, -1)
        if (len(picture), self.channels) == (3, 1) and len(without_repeated_channels(picture)) == 3:
            return (picture * _LUMINANCE).sum(0, keepdim=True)
        return self.with_channels(picture)


def _resized(picture: Tensor, size: Sequence[int]) -> Tensor:
    if tuple(picture.shape[1:]) == tuple(size):
        return picture
    return functional.interpolate(picture[None], tuple(size), mode="bilinear", antialias=True)[0]
