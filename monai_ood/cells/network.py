"""The VAE for cells."""

from collections.abc import Sequence

from torch import Tensor, nn

from monai_ood.cells.stain import standardised
from monai_ood.networks import VAE
from monai_ood.networks.vae import Encoding


class CellVAE(VAE):
    """Sees and reconstructs a cell in the standard stain, whichever loss trains it.

    Two heads on the encoder's last level serve `CellLoss`. The other arguments are those of `VAE`.

    Args:
        classes: the number of cell types that the training cells are labelled with.
        size: of the cells, which a TorchScript graph is made for.
    """

    def __init__(
        self,
        channels: Sequence[int] = (32, 48, 96, 128),
        decoder_channels: Sequence[int] = (12, 16, 24, 32),
        vector_size: int = 32,
        spatial_channels: int = 0,
        noise_std: float | None = 0.1,
        classes: int = 0,
        size: Sequence[int] = (64, 64),
    ) -> None:
        widths = list(decoder_channels)[: len(channels)]
        super().__init__(2, 3, channels, widths, 2, vector_size, spatial_channels, grid=2, noise_std=noise_std)
        self.classes, self.size, width = classes, size, channels[-1]
        self.to_embedding = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 64))
        if classes > 1:
            self.to_class = nn.Linear(width, classes)

    def encode(self, images: Tensor, context: Tensor | None = None) -> Encoding:
        return super().encode(standardised(images), context)

    def log_likelihood(self, decoded: Tensor, images: Tensor) -> Tensor:
        return super().log_likelihood(decoded, standardised(images))

    def traced_size(self) -> Sequence[int]:
        return self.size or ()

    def embed(self, features: Tensor) -> Tensor:
        return nn.functional.normalize(self.to_embedding(features[:, -self.channels[-1] :]).float())

    def classify(self, features: Tensor) -> Tensor:
        """Log-probabilities."""
        return self.to_class(features[:, -self.channels[-1] :]).float().log_softmax(1)
