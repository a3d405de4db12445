"""Features of a pretrained DINOv2 (Oquab et al., 2023).

The layers are torch's own: once `transformers` is installed, every import of MONAI imports it too.
"""

import json
import math
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from monai_ood.errors import InputError
from monai_ood.parts import Part

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_EPSILON = 1e-6


class DinoFeatures(nn.Module, Part):
    """The class token of a frozen vision transformer, at unit length. A picture becomes `grid` patches a side."""

    def __init__(self, width: int, depth: int, heads: int, patch: int, grid: int) -> None:
        super().__init__()
        self.width, self.depth, self.heads, self.patch, self.grid = width, depth, heads, patch, grid
        self.embed = nn.Conv2d(3, width, patch, patch)
        self.tokens = nn.Parameter(torch.zeros(1, 1 + grid**2, width))  # the class token, and each patch's position
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    width, heads, 4 * width, 0, "gelu", _EPSILON, batch_first=True, norm_first=True
                )
                for _ in range(depth)
            )
        )
        self.norm = nn.LayerNorm(width, _EPSILON)
        self.requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        return self.final(images)[:, 0]

    def final(self, images: Tensor) -> Tensor:
        """The class token and then the patches', at unit length."""
        *_, tokens = self.after_each_block(images)
        return functional.normalize(self.norm(tokens), dim=2)

    def after_each_block(self, images: Tensor) -> Iterator[Tensor]:
        if images.ndim != 4 or images.shape[1] not in (1, 3):
            raise InputError("pretrained features take grey or RGB pictures, or the slices of a volume")
        mean, std = images.new_tensor([_IMAGENET_MEAN, _IMAGENET_STD])[..., None, None]
        enlarged, side = (images - mean) / std, self.patch * self.grid
        if images.shape[2:] != (side, side):
            enlarged = functional.interpolate(enlarged, side, mode="bicubic", antialias=True)
        tokens = self.tokens + functional.pad(self.embed(enlarged).flatten(2).mT, (0, 0, 1, 0))
        for layer in self.layers:
            yield (tokens := layer(tokens))


def load_dino(source: str = "facebook/dinov2-small", grid: int = 16, depth: int | None = None) -> DinoFeatures:
    """`source` is a Hugging Face name, or a folder with its config.json and model.safetensors. `depth` blocks are kept.

    Only a fit calls this. A saved model holds the weights, so that opening it downloads nothing.
    """

    def file(name: str) -> Path:
        folder = Path(source).expanduser()
        return folder / name if folder.is_dir() else _downloaded(source, name)

    try:
        config = json.loads(file("config.json").read_bytes())
        blocks = min(filter(None, (depth, config["num_hidden_layers"])))
        network = DinoFeatures(config["hidden_size"], blocks, config["num_attention_heads"], config["patch_size"], grid)
        network.load_state_dict(_renamed(load_file(file("model.safetensors")), network.depth, grid))
    except Exception as error:  # the hub's client and the file's reader raise many kinds
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{source}: no DINOv2 model could be read from it ({cause}). Without a connection, download config.json "
            "and model.safetensors of facebook/dinov2-small on another machine, and name their folder with "
            "--set pretrained=FOLDER. The bundle natural_image needs no weights"
        ) from None
    return network


@cache  # a fit loads twice, and must not need the connection at its end
def _downloaded(source: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download  # slow to import

    return Path(hf_hub_download(source, name))


def _renamed(given: Mapping[str, Tensor], depth: int, grid: int) -> dict[str, Tensor]:
    positions = given["embeddings.position_embeddings"]
    square = positions[:, 1:].mT.unflatten(2, (math.isqrt(positions.shape[1] - 1), -1))
    resized = functional.interpolate(square, grid, mode="bicubic").flatten(2).mT
    weights = {"tokens": torch.cat([positions[:, :1] + given["embeddings.cls_token"], resized], 1)}
    for kind in ("weight", "bias"):
        weights[f"embed.{kind}"] = given[f"embeddings.patch_embeddings.projection.{kind}"]
        weights[f"norm.{kind}"] = given[f"layernorm.{kind}"]
        for index in range(depth):
            old, new = f"encoder.layer.{index}", f"layers.{index}"
            projections = [given[f"{old}.attention.attention.{name}.{kind}"] for name in ("query", "key", "value")]
            weights[f"{new}.self_attn.in_proj_{kind}"] = torch.cat(projections)
            for ours, theirs in (("norm1", "norm1"), ("norm2", "norm2"), ("linear1", "mlp.fc1")):
                weights[f"{new}.{ours}.{kind}"] = given[f"{old}.{theirs}.{kind}"]
            # torch's layer has no scale after each branch, so it goes into the branch's last weights.
            for ours, theirs, scale in (("self_attn.out_proj", "attention.output.dense", 1), ("linear2", "mlp.fc2", 2)):
                last, factor = given[f"{old}.{theirs}.{kind}"], given[f"{old}.layer_scale{scale}.lambda1"]
                weights[f"{new}.{ours}.{kind}"] = last * (factor[:, None] if kind == "weight" else factor)
    return weights
