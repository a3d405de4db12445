"""The interface between an image as it was read and the network's grid."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import torch
from monai.data import MetaTensor
from torch import Tensor
from torch.nn import functional

from monai_ood.errors import BlankImageError, InputError, about
from monai_ood.parts import Part


class Readable(Protocol):
    """A case, as far as this layer knows of one."""

    @property
    def name(self) -> str: ...

    def read(self, spatial_dims: int) -> MetaTensor: ...


@dataclass
class Prepared:
    """One case on the network's grid. `Preprocessing.unpacked` parts its items into images and measures."""

    items: Tensor  # (items, channels, *size): one item, or the slices of a volume
    to_input: Callable[[Tensor], Tensor]  # from values laid out like the images to (channels, *the input's shape)
    unseen: Callable[[], Tensor] | None = None  # a map, laid out as those, of what lies beyond the network's sight


class Preprocessing(Part):
    """Learns its grid from training images, then puts any image on it."""

    spatial_dims: int  # of the network
    levels: tuple[str, ...]  # what it takes: "signal", "picture", "volume"
    examples: ClassVar[int] = 200  # `fit` needs no more images than this
    one_sequence: ClassVar[bool] = False  # whether training on a mix of MRI sequences is a mistake
    bounded: ClassVar[bool] = False  # whether its values run from 0 for black to 1 for white
    thread_safe: ClassVar[bool] = False  # whether it can read and prepare several cases at once
    channels: int | None
    measures: Mapping[str, Sequence[int]] | None = None  # the shape of each thing that it measures on a case

    def divide(self, cases: list[Any], fitting: bool) -> list[Any]:
        """Where one file holds many cases, such as the cells of a slide, replace it by them."""
        return cases

    def undivided(self, cases: Sequence[Any]) -> list[Any]:
        """The cases that `divide` cut up for a fit only, and that a test set would hold whole."""
        return []

    def read(self, case: Any) -> MetaTensor:
        return case.read(self.spatial_dims)

    def read_checked(self, case: Readable) -> tuple[MetaTensor, str]:
        """The image and its level. Errors name the case."""
        image = self.read(case)
        with about(case.name):
            return image, self.level(image)

    def level(self, image: MetaTensor) -> str:
        """What kind of case this is, or an error if it cannot be used."""
        lengths = image.shape[1:]
        level = {1: "signal", 2: "picture", 3: "volume" if min(lengths) > 1 else "picture"}[len(lengths)]
        if level not in self.levels:
            shape = "×".join(map(str, lengths))
            raise InputError(f"it is a {level} ({shape}), and this model takes {' or '.join(self.levels)}s")
        low, high = image.as_tensor().flatten(1).aminmax(dim=1)
        if (low == high).all():
            raise BlankImageError(f"it is blank: every value is {low[0].item():g}")
        return level

    def is_empty(self, image: MetaTensor) -> bool:
        """Whether there is nothing to learn from it, although it is not blank."""
        return False

    def channel_count(self, images: Sequence[MetaTensor]) -> int:
        """The number of channels that most of `images` have."""
        counts = [len(without_repeated_channels(image.as_tensor())) for image in images]
        return max(set(counts), key=counts.count)

    def with_channels(self, values: Tensor) -> Tensor:
        values = values if len(values) == self.channels else without_repeated_channels(values)
        if len(values) != self.channels:
            raise InputError(f"it has {len(values)} channels, and this model takes {self.channels}")
        return values

    def example(self, image: MetaTensor) -> MetaTensor:
        """As much of an image as `fit` needs. All its examples are in memory at once."""
        return image

    def fit(self, images: Sequence[MetaTensor]) -> None:
        raise NotImplementedError

    def __call__(self, image: MetaTensor) -> Prepared:
        raise NotImplementedError

    def weights(self, items: Tensor) -> Tensor:
        """How often each item should be drawn for training, relative to the others."""
        return items.new_ones(len(items))

    def pixel_mm(self) -> float | None:
        """The side of the network's pixels, where it is known."""
        return None

    def patch_side(self, mm: float) -> int:
        """Of the patches that a network with a context is trained on, in pixels."""
        return 8 * max(2, round(mm / (self.pixel_mm() or 1) / 8))

    def context(self) -> Tensor | None:
        """What is normal at each place, for the network. Its last channel says where findings are looked for."""
        return None

    def packed(self, images: Tensor, measures: Mapping[str, Tensor]) -> Tensor:
        """Items that carry the case's measures in a margin after their last axis.

        A case thus stays one tensor in the cache, in a batch and in an ONNX graph.
        """
        if not self.measures:
            return images
        flat, face = torch.cat([measures[name].flatten() for name in self.measures]), images.shape[1:-1]
        margin = functional.pad(flat, (0, -len(flat) % face.numel())).view(*face, -1)
        return torch.cat([images, margin.expand(len(images), *margin.shape)], -1)

    def unpacked(self, items: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The images, and each item's measures."""
        if not self.measures:
            return items, {}
        counts = [math.prod(shape) for shape in self.measures.values()]
        width = math.ceil(sum(counts) / math.prod(items.shape[1:-1]))
        parts = items[..., -width:].flatten(1)[:, : sum(counts)].split(counts, 1)
        named = zip(self.measures.items(), parts, strict=True)
        return items[..., :-width], {name: part.unflatten(1, shape) for (name, shape), part in named}


def without_repeated_channels(values: Tensor) -> Tensor:
    """A grey picture is often saved as RGB."""
    return values[:1] if len(values) == 3 and (values[1:] == values[:1]).all() else values
