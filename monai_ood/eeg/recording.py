"""Opening a recording so that any span of it can be read without the rest."""

import hashlib
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import edfio
import numpy as np

from monai_ood.data import formats
from monai_ood.data.case import Case, Source
from monai_ood.data.formats.common import Decoded, UnreadableError, naming
from monai_ood.data.formats.edf import microvolts_of
from monai_ood.data.reading import read_case
from monai_ood.errors import about
from monai_ood.support.settings import positive

RATE_COLUMN = "sampling_rate"
SMALL_FILE = 2**22  # bytes; up to this size a file is simply read whole


@dataclass(frozen=True)
class Recording:
    """`rate` is in Hz. It and `names` are None where neither the file nor its row in a table gives them."""

    case: Case
    channels: int
    samples: int
    rate: float | None
    names: list[str] | None
    span: Callable[[int, int], np.ndarray]
    microvolts: Sequence[float | None] = ()  # in a unit of each channel, where the file says so

    def in_units_of(self, microvolts: float | None) -> "Recording":
        factors = np.array([[own / microvolts if own and microvolts else 1.0] for own in self.microvolts])
        return (
            self if (factors == 1).all() else replace(self, span=lambda start, stop: factors * self.span(start, stop))
        )

    def read(self, start: int, stop: int) -> np.ndarray:
        """Finite float32 values, shaped (channels, samples)."""
        with naming(self.case.name, self.case.files), np.errstate(over="ignore"):
            values = self.span(start, stop).astype(np.float32, order="C", casting="same_kind")
            if not (finite := np.isfinite(values).all(0)).all():
                raise UnreadableError(f"it has NaN or infinite values, the first at sample {start + finite.argmin():,}")
        return values

    def mark(self) -> str:
        """Tells recordings apart by a few samples from their middle."""
        middle = self.samples // 2
        return hashlib.sha256(self.read(middle, min(self.samples, middle + 256)).data).hexdigest()[:8]


def open_recording(case: Case) -> Recording:
    """Errors name the case."""
    if case.error or len(case.sources) != 1:
        image = read_case(case, 1)
        recording = _of_array(case, Decoded(image.numpy(), sampling_rate=image.meta.get("sampling_rate")))
    else:
        with naming(case.name, case.files):
            recording = _of_source(case, case.sources[0])
    with about(case.name):
        rate = recording.rate or case.columns.get(RATE_COLUMN) or None
        return replace(recording, rate=None if rate is None else positive(RATE_COLUMN, rate))


def _of_source(case: Case, source: Source) -> Recording:
    if source.format in ("edf", "text") and (status := source.files[0].stat()).st_size > SMALL_FILE:
        if source.format == "text":
            return _of_array(case, _long_text(source.files[0], (status.st_mtime_ns, status.st_size)))
        header, edf = formats.read_header(source), edfio.read_edf(source.files[0], header_encoding="latin-1")
        # Whether an EDF+D file has gaps is for the general reader to judge.
        if not edf.reserved.startswith("EDF+D") or edf.is_continuous:
            channels, samples = header.shape
            span = partial(_edf_span, edf, samples)
            return Recording(case, channels, samples, header.sampling_rate, list(edf.labels), span, microvolts_of(edf))
    return _of_array(case, formats.decode(source, 1))  # a .npy file is only mapped


def _of_array(case: Case, decoded: Decoded) -> Recording:
    values, names = np.atleast_2d(decoded.values), decoded.channel_names
    with naming(case.name):
        if values.ndim != 2:
            raise UnreadableError("it is an image, and this model takes signals")
        if values.dtype.kind not in "buif":
            raise UnreadableError(f"its values are of type {values.dtype}, not real numbers")
    names = None if names is None else [str(name) for name in names]
    rate, units = decoded.sampling_rate, decoded.microvolts
    return Recording(case, len(values), values.shape[1], rate, names, lambda a, b: values[:, a:b], units)


def _edf_span(edf: edfio.Edf, samples: int, start: int, stop: int) -> np.ndarray:
    """Slower channels are interpolated to the fastest one's rate."""
    values = np.empty((len(edf.signals), stop - start), np.float32)
    for row, signal in zip(values, edf.signals, strict=True):
        own, rate = signal.samples_per_data_record * edf.num_data_records, signal.sampling_frequency
        first, last = start * own // samples, min(own, stop * own // samples + 2)
        stored = signal.get_data_slice(first / rate, last / rate)
        row[:] = np.interp(np.arange(start, stop) * own / samples, np.arange(first, last), stored)
    return values


@lru_cache(maxsize=1)
def _long_text(path: Path, version: tuple[int, int]) -> Decoded:
    """Text allows no seeking, so it is parsed once, a chunk at a time, into a nameless temporary file."""
    chunks: list[tuple[int, list[str] | None]] = []
    with path.open("rb") as text, tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as binary:
        chunk = Path(folder) / "chunk.txt"
        while lines := text.readlines(SMALL_FILE):
            if not any(line.strip()[:1] not in (b"", b"#") for line in lines):
                continue
            chunk.write_bytes(b"".join(lines))
            decoded = formats.decode(Source("text", (chunk,)), 1)
            chunks.append((len(decoded.values), decoded.channel_names))
            if chunks[-1][0] != chunks[0][0]:
                raise UnreadableError("not a table of numbers: the number of columns changes")
            binary.write(decoded.values.T.astype(np.float32).tobytes())
        if not chunks:
            raise UnreadableError("it holds no samples")
        binary.flush()
        channels, names = chunks[0]
        return Decoded(np.memmap(binary, np.float32, "r").reshape(-1, channels).T, channel_names=names)
