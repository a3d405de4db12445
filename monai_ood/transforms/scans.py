"""What the preprocessing of brain MRI and of other scans share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.transforms.intensity import normalise_mri, tissue_profiles
from monai_ood.transforms.orientation import Oriented, orient
from monai_ood.transforms.preprocessing import Preprocessing
from monai_ood.transforms.scan_quality import scan_quality


class Scans(Preprocessing):
    examples = 24
    one_sequence = thread_safe = True

    def fit_layout(self, images: Sequence[MetaTensor]) -> None:
        """Learn the channels, and the axes and spacing to assume for an array that comes without any."""
        self.channels = self.channels or self.channel_count(images)
        known = next((image.affine for image in images if image.meta["has_geometry"]), torch.eye(4))
        self.state["usual_axes"] = known[:3, :3].clone().double()

    def upright(self, image: MetaTensor, axes: str) -> Oriented:
        """The volume with its axes in one order and its intensities normalised."""
        oriented = orient(self.with_channels(image.as_tensor()), self.affine_of(image), axes)
        return replace(oriented, values=normalise_mri(oriented.values))

    def affine_of(self, image: MetaTensor) -> np.ndarray:
        affine = image.affine.numpy().copy()
        if not image.meta["has_geometry"]:
            affine[:3, :3] = self.state["usual_axes"].numpy()
        return affine

    def usable(self, images: Sequence[MetaTensor]) -> list[MetaTensor]:
        """Those with the model's channels; the others are reported when their turn comes."""
        return [image for image in images if self.channels in (len(image), self.channel_count([image]))]

    def packed(self, images: Tensor, measures: Mapping[str, Tensor]) -> Tensor:
        if self.measures is None:  # the first case of a fit shows their shapes
            self.measures = {name: list(values.shape) for name, values in measures.items()}
        return super().packed(images, measures)


def quality_of(channels: Tensor, spacing: Sequence[float]) -> dict[str, Tensor]:
    """`scan_quality` of (channels, slices, *space), with one channel's values after another's."""
    each = [scan_quality(channel, spacing) for channel in channels]
    return {name: torch.cat([measures[name] for measures in each]) for name in each[0]}


def field_of_view(heads: Sequence[Oriented], share: float = 0.9) -> np.ndarray:
    """The box, in mm and centred on the tissue, that holds this share of the scans."""
    reaches = []
    for head in heads:
        reach = []
        for profile, centre in zip(tissue_profiles(head.values[0]), head.centre, strict=True):
            filled = torch.nonzero(profile >= 0.02 * profile.max())[:, 0]
            reach.append((filled - centre).abs().max().item() + 1)
        reaches.append(2 * np.array(reach) * head.spacing)
    return np.quantile(reaches, share, axis=0)
