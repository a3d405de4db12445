"""The decoder that format 1 gave a VAE with neither extra blocks nor a spatial latent. Only its migration names it."""

from collections.abc import Mapping, Sequence
from functools import wraps
from typing import Any

from torch import Tensor, nn

from monai_ood.networks import VAE
from monai_ood.networks.blocks import unfold
from monai_ood.networks.convolutions import convolution


class CoarseDecoderVAE(VAE):
    """Its last convolution works one level down."""

    @wraps(VAE.__init__)  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        values = self.in_channels * (2 * self.patch) ** self.spatial_dims
        self.to_image = nn.Sequential(convolution(self.spatial_dims, self.decoder_channels[0], values))

    def decode(self, latents: Mapping[str, Tensor], size: Sequence[int]) -> Tensor:
        hidden = self.expand[0](self.expanded(latents["vector"], size, 1))
        return unfold(self.to_image(hidden), 2 * self.patch, size).float()
