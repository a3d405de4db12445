"""Images as discrete data: 256 levels from 0 to 1. Values beyond are clipped."""

import io

import torch
from PIL import Image
from torch import Tensor

LEVELS = 256
TOP = LEVELS - 1


def grey_levels(images: Tensor) -> Tensor:
    return (images * TOP).round().clamp(0, TOP)


def compressed_bits(images: Tensor) -> Tensor:
    """The length of each image as a PNG file. The slices of a volume lie one below the other."""
    lengths = []
    for image in grey_levels(images).to("cpu", torch.uint8):
        sheet = image.reshape(3, -1, image.shape[-1]).movedim(0, -1) if len(image) == 3 else image.flatten(0, -2)
        Image.fromarray(sheet.numpy()).save(file := io.BytesIO(), "PNG", optimize=True)
        lengths.append(8 * file.tell())
    return images.new_tensor(lengths)
