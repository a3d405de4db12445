"""`.npy` files, and arrays and tensors in memory: the shape and the model's dimensions say what they hold."""

from typing import Any

import numpy as np

from monai_ood.data.case import Source
from monai_ood.data.formats.colours import picture, white_of, without_alpha
from monai_ood.data.formats.common import Decoded, Header, UnreadableError, by, check_shape


def read_header(source: Source) -> Header:
    return Header(tuple(_load(source).shape))


def decode(source: Source, spatial_dims: int) -> Decoded:
    return interpret(as_numpy(_load(source)), spatial_dims)


def as_numpy(array: Any) -> np.ndarray:
    check_shape(array.shape)
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() else array).numpy()  # NumPy has no bfloat16
    return np.asarray(array)


def interpret(values: np.ndarray, spatial_dims: int) -> Decoded:
    if spatial_dims == 1:
        return _signal(values)
    batch_of_one_picture = spatial_dims == 2 and values.ndim == 4 and values.shape[1] in (1, 3)
    if values.shape[:1] == (1,) and (values.ndim == 5 or batch_of_one_picture):
        values = values[0]
    if values.ndim == 2:
        return picture(values[None])
    if values.ndim == 3 and spatial_dims == 2:
        if values.shape[0] in (1, 3):
            return picture(values)
        if values.shape[2] in (1, 3, 4):
            return picture(without_alpha(values))
    if values.ndim in (3, 4):
        return Decoded(values.reshape(-1, *values.shape[-3:]), white=white_of(values))
    raise UnreadableError(f"an array of shape ({by(values.shape)}) is neither a picture nor a volume")


def _signal(values: np.ndarray) -> Decoded:
    if values.ndim not in (1, 2):
        raise UnreadableError(f"an array of shape ({by(values.shape)}) is not a signal, which has one or two axes")
    values = np.atleast_2d(values)
    return Decoded(values.T if values.shape[0] > values.shape[1] else values)


def _load(source: Source) -> Any:
    if not source.files:
        return source.content
    # Mapping the file checks the header against its size and allocates nothing.
    return np.lib.format.open_memmap(source.files[0], mode="r")
