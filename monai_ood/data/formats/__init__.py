"""One module for each family of formats, imported only when a file needs it.

Each has `read_header(source) -> Header` and `decode(source, spatial_dims) -> Decoded`.
"""

from importlib import import_module

from monai_ood.data.case import Source
from monai_ood.data.formats.common import Decoded, Header

IMAGE_SUFFIXES = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".webp"), "pictures"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".nii", ".nii.gz", ".hdr", ".hdr.gz", ".mgh", ".mgz"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr", ".mha", ".mhd"), "itk"),
    **dict.fromkeys((".dcm", ".dicom", ".ima"), "dicom"),
    ".npy": "arrays",
}
SLIDE_SUFFIXES = (".svs", ".ndpi", ".scn", ".mrxs", ".vms", ".vmu", ".bif", ".svslide")
SIGNAL_SUFFIXES = {".edf": "edf", ".txt": "text", ".npy": "arrays"}


def suffix_of(name: str) -> str:
    """The lower-case suffix, with the one before it where that is `.gz`."""
    name = name.lower()
    dot = name.rfind(".", 0, len(name.removesuffix(".gz")))
    return name[dot:] if dot >= 0 else ""


def read_header(source: Source) -> Header:
    return import_module(f"{__name__}.{source.format}").read_header(source)


def decode(source: Source, spatial_dims: int) -> Decoded:
    return import_module(f"{__name__}.{source.format}").decode(source, spatial_dims)
