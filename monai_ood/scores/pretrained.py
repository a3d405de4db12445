"""A network's statistics beside those of frozen, pretrained features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.grids import enlarge
from monai_ood.networks.dino import DinoFeatures, load_dino
from monai_ood.parts import arguments_of
from monai_ood.scores.feature_density import FeatureDensity, Tokens
from monai_ood.scores.folds import FoldStatistics
from monai_ood.scores.frozen import Frozen
from monai_ood.scores.statistics import FOLD_MARK, Statistics, StatisticsInferer

_PATCH, _FEWEST_PATCHES = 14, 10  # in pixels; and along a side, to which smaller pictures are enlarged
_MOST_PICTURES, _BATCH = 1500, 8
_KEPT = 12  # batches of training pictures for the inner statistics


@dataclass
class WithFeatures(StatisticsInferer, Frozen):
    """Adds the statistics of `FeatureDensity`, on the tokens of a DINOv2. The map is the mean of both maps.

    Args:
        inner: the statistics of the trained network.
        source: a Hugging Face name, or a folder. The model holds the weights, and forgets where they came from.
        blocks: those after which the texture, the middle and the deep tokens are taken. Later ones are left out.
        sizes, densities: filled in by the fit; there is a density for each fold.
    """

    inner: StatisticsInferer
    source: str | None = "facebook/dinov2-small"
    blocks: Sequence[int] = (1, 4, 8)
    sizes: dict[str, int] | None = None
    densities: Sequence[FeatureDensity] = field(default_factory=lambda: [FeatureDensity()])

    def set_up(self, earlier: StatisticsInferer | None) -> None:
        if isinstance(earlier, WithFeatures):
            self.source, self.blocks, self.sizes = None, earlier.blocks, earlier.sizes
            self.state.update(earlier.state)
            self.densities[0].start_from(earlier.densities)
        elif self.source:
            load_dino(self.source, depth=1)  # a fit must not fail at its end for want of weights

    def fit(self, training: Iterable[Tensor], network: Any) -> None:
        batches = iter(training)
        first = list(islice(batches, _KEPT))
        self.inner.fit(first, network)
        if self.source:
            dino = load_dino(
                self.source, max(_FEWEST_PATCHES, round(max(first[0].shape[2:]) / _PATCH)), max(self.blocks)
            )
            self.source, self.sizes = None, arguments_of(dino)
            self.keep(dino)
        self.densities[0].fit(islice(self._in_batches(chain(first, batches)), _MOST_PICTURES // _BATCH))

    def fit_examples(self, abnormal: Iterable[Tensor]) -> None:
        self.densities[0].fit_examples(self._in_batches(abnormal))

    def of_folds(self, fitted: Sequence[WithFeatures]) -> WithFeatures:
        inner, densities = FoldStatistics([own.inner for own in fitted]), [own.densities[0] for own in fitted]
        joined = replace(fitted[0], inner=inner, densities=densities)
        joined.state.update(fitted[0].state)
        return joined

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Statistics:
        statistics, tokens, maps = self.inner(inputs, network), self._tokens(inputs), []
        for fold, density in enumerate(self.densities):
            own = density(tokens)
            maps.append(own.pop("map"))
            mark = f"{FOLD_MARK}{fold}" * (len(self.densities) > 1)
            statistics |= {name + mark: rows for name, rows in own.items()}
        seen = enlarge(torch.stack(maps).mean(0), inputs.shape[2:])
        return statistics | {"map": (statistics.get("map", seen) + seen) / 2}

    def restore(self, inputs: Tensor, network: Any) -> Tensor:
        return self.inner.restore(inputs, network)

    def _in_batches(self, chunks: Iterable[Tensor]) -> Iterator[Tokens]:
        return (self._tokens(batch) for chunk in chunks for batch in chunk.split(_BATCH))

    def _tokens(self, images: Tensor) -> Tokens:
        dino = self.network_on(images.device)
        outputs = list(dino.after_each_block(images))
        early, *later = (outputs[min(block, dino.depth) - 1] for block in self.blocks)
        taken = (early[:, 0], *(own[:, 1:].unflatten(1, (dino.grid, dino.grid)) for own in later))
        return Tokens(*(functional.layer_norm(own, [dino.width]) for own in taken))

    def blank_network(self) -> DinoFeatures:
        return DinoFeatures(**self.sizes or {})
