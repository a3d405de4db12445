"""EDF and EDF+ recordings, in their physical units."""

from pathlib import Path

import edfio
import numpy as np

from monai_ood.data.case import Source
from monai_ood.data.formats.common import Decoded, Header, UnreadableError, check_bytes, check_shape

FIXED_HEADER_BYTES = 256
SIGNAL_HEADER_BYTES_BEFORE_LENGTHS = 216
_MICROVOLTS = {"nv": 1e-3, "uv": 1.0, "µv": 1.0, "mv": 1e3, "v": 1e6}


def read_header(source: Source) -> Header:
    return _header(_open(source.files[0]))


def decode(source: Source, spatial_dims: int) -> Decoded:
    recording = _open(source.files[0])
    header = _header(recording)
    if recording.reserved.startswith("EDF+D") and not recording.is_continuous:
        raise UnreadableError("the recording has gaps in time (EDF+D); export each continuous part")
    values = np.empty(header.shape, np.float32)
    for channel, signal in zip(values, recording.signals, strict=True):
        channel[:] = _stretched(signal.data, len(channel))
    names, units = list(recording.labels), microvolts_of(recording)
    return Decoded(values, sampling_rate=header.sampling_rate, channel_names=names, microvolts=units)


def microvolts_of(recording: edfio.Edf) -> list[float | None]:
    return [_MICROVOLTS.get(signal.physical_dimension.strip().lower()) for signal in recording.signals]


def _header(recording: edfio.Edf) -> Header:
    if not recording.signals:
        raise UnreadableError("it holds annotations and no signals")
    fastest = max(recording.signals, key=lambda signal: signal.sampling_frequency)
    shape = (len(recording.signals), fastest.samples_per_data_record * recording.num_data_records)
    check_shape(shape)
    return Header(shape, sampling_rate=float(fastest.sampling_frequency))


def _stretched(samples: np.ndarray, length: int) -> np.ndarray:
    """Slower channels are brought to the fastest one's rate."""
    if len(samples) == length:
        return samples
    return np.interp(np.arange(length) * len(samples) / length, np.arange(len(samples)), samples)


def _open(path: Path) -> edfio.Edf:
    """edfio shortens a truncated recording with only a warning, so compare the header with the file first."""
    with path.open("rb") as file:
        fixed = file.read(FIXED_HEADER_BYTES)
        if len(fixed) < FIXED_HEADER_BYTES or not fixed.startswith(b"0"):
            raise UnreadableError("truncated, or not an EDF file")
        records, signals = int(fixed[236:244]), int(fixed[252:256])
        header_bytes, present = FIXED_HEADER_BYTES * (1 + signals), path.stat().st_size
        check_bytes(header_bytes, present)
        file.seek(FIXED_HEADER_BYTES + SIGNAL_HEADER_BYTES_BEFORE_LENGTHS * signals)
        samples_a_record = sum(int(file.read(8)) for _ in range(signals))
    check_bytes(header_bytes + 2 * records * samples_a_record, present)
    return edfio.read_edf(path, header_encoding="latin-1")
