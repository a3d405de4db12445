"""TIFF pictures and stacks."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from monai_ood.data.case import Source
from monai_ood.data.formats.colours import upright, white_of
from monai_ood.data.formats.common import Decoded, Header, UnreadableError, by, check_bytes, check_shape

UNNAMED_AXES = "QI"
_reading = threading.local()


def read_header(source: Source) -> Header:
    with _opened(source.files[0]) as series:
        lengths = dict(zip(series.axes, series.shape, strict=True))
        pages = [length for axis, length in lengths.items() if axis not in "YXSC"]
        return Header((lengths["X"], lengths["Y"], *pages) if pages else (lengths["Y"], lengths["X"]))


def decode(source: Source, spatial_dims: int) -> Decoded:
    with _opened(source.files[0]) as series:
        page = series.keyframe
        values, axes = series.asarray(), series.axes
        samples = np.moveaxis(values, axes.index("S"), 0) if "S" in axes else values[None]
        values = _grey_or_rgb(samples, page)
        axes = axes.replace("S", "")
        if "C" in axes:
            values = np.concatenate(np.moveaxis(values, 1 + axes.index("C"), 0))
            axes = axes.replace("C", "")
        values, bits = upright(values, page.tags.valueof("Orientation", 1)), _bits(page)
    if len(axes) > 3:
        raise UnreadableError(f"it has the axes {axes} ({by(values.shape[1:])}); save one stack a file")
    if len(axes) == 3 and axes[0] in UNNAMED_AXES and spatial_dims == 2 and values.shape[:2] == (1, 3):
        values = values[0]
    white = white_of(values, bits)
    # A stack's pages become the last axis, as the slices of a DICOM series do.
    return Decoded(values.transpose(0, 3, 2, 1) if values.ndim == 4 else values, white=white)


def _bits(page: Any) -> int | None:
    """`MaxSampleValue` may also be the picture's own brightest value, which says nothing."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        return None
    top = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    return top.bit_length() if top in (2**10 - 1, 2**12 - 1, 2**14 - 1) else page.bitspersample


def _grey_or_rgb(samples: np.ndarray, page: Any) -> np.ndarray:
    if page.photometric == PHOTOMETRIC.PALETTE:
        colours = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        return colours.astype(np.uint8)[:, samples[0].astype(np.intp)]
    if page.photometric == PHOTOMETRIC.SEPARATED:
        full = np.iinfo(samples.dtype).max
        return np.rint((full - samples[:3]) * (1 - samples[3] / full)).astype(samples.dtype)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        if samples.dtype.kind == "u":
            return 2**page.bitspersample - 1 - samples[:1]
        return -samples[:1] if samples.dtype.kind == "f" else ~samples[:1]
    if page.photometric == PHOTOMETRIC.MINISBLACK:
        alphas = sum(extra != EXTRASAMPLE.UNSPECIFIED for extra in page.extrasamples)
        return samples[: len(samples) - alphas]
    if page.photometric == PHOTOMETRIC.RGB or page.compression == tifffile.COMPRESSION.JPEG:
        return samples[:3]
    raise UnreadableError(f"its colour space {PHOTOMETRIC(page.photometric).name} is not supported; save it as RGB")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The file's main series. tifffile only logs that pages are lost, and would return the rest."""
    faults = _reading.faults = []
    tifffile.logger().addFilter(_note_fault)  # never removed, as other threads may be going through the filters
    try:
        with tifffile.TiffFile(path) as file:
            if not file.series:
                raise UnreadableError("truncated: it holds no picture")
            series = _main_series(file)
            check_shape(series.shape)
            page = series.keyframe
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
            check_bytes(max(ends), file.filehandle.size)
            if page.compression == tifffile.COMPRESSION.NONE and not file.is_ome:
                check_bytes(series.size * page.bitspersample // 8, file.filehandle.size)
            yield series
    finally:
        _reading.faults = None
    if faults:
        raise UnreadableError(f"truncated or damaged ({faults[0]})")


def _note_fault(record: logging.LogRecord) -> bool:
    faults = getattr(_reading, "faults", None)
    if faults is not None and record.levelno >= logging.ERROR:
        faults.append(record.getMessage())
    return faults is None


def _main_series(file: tifffile.TiffFile) -> Any:
    """The first series; but a stack that was written page by page has one series a page."""
    first = file.series[0]
    if len(file.series) == 1 or any(other.shape != first.shape for other in file.series):
        return first
    if len(file.series) != len(file.pages):
        raise UnreadableError(f"it holds {len(file.series)} separate stacks; save one stack a file")
    pages = [series.keyframe for series in file.series]
    return tifffile.TiffPageSeries(pages, (len(pages), *first.shape), first.dtype, f"I{first.axes}")
