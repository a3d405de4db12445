"""Siemens mosaics and UIH grids hold a volume's slices side by side in one picture. dcm2niix knows their order."""

import shutil
import tempfile
from pathlib import Path

import dcm2niix

from monai_ood.data.case import Source
from monai_ood.data.formats import nifti
from monai_ood.data.formats.common import Decoded, Header, UnreadableError, spacing_of


def read_header(source: Source) -> Header:
    decoded = decode(source, 3)
    assert decoded.affine is not None
    return Header(decoded.values.shape[1:], spacing_of(decoded.affine))


def decode(source: Source, spatial_dims: int) -> Decoded:
    with tempfile.TemporaryDirectory() as folder:
        # A copy under a plain name: dcm2niix takes in a file's neighbours, and limits the length of paths.
        copy = shutil.copyfile(source.files[0], Path(folder) / "tiles.dcm")
        options = ["-g", "i", "-b", "n", "-l", "o", "-z", "n", "-f", "volume", "-o", folder]
        said = dcm2niix.main([*options, str(copy)], capture_output=True, text=True, errors="replace")
        # It adds to the name of a later echo or a phase image.
        volume = next(Path(folder).glob("volume*.nii"), None)
        if said.returncode or volume is None:
            errors = [line for line in (said.stdout + said.stderr).splitlines() if line.startswith("Error")]
            raise UnreadableError(f"dcm2niix cannot unpack its mosaic ({errors[0] if errors else said.returncode})")
        decoded = nifti.decode(Source("nifti", (volume,)), spatial_dims)
    if decoded.values.shape[3] == 1:
        raise UnreadableError("it is a mosaic, and the private tags that count its slices have been removed")
    return decoded
