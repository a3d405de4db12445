"""One module for each family of formats, imported only when a file needs it.

Each has `read_header(source) -> Header`. Those of recordings have `open_signal(source) -> Signal`, and the others
`decode(source, spatial_dims) -> Decoded`.
"""

from importlib import import_module

from monai_ood.data.case import Source
from monai_ood.data.formats.common import Decoded, Header
from monai_ood.data.formats.signals import Signal, signal_of

IMAGE_SUFFIXES = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".webp"), "pictures"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".nii", ".nii.gz", ".hdr", ".hdr.gz", ".mgh", ".mgz"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr", ".mha", ".mhd"), "itk"),
    **dict.fromkeys((".dcm", ".dicom", ".ima"), "dicom"),
    ".npy": "arrays",
}
SLIDE_SUFFIXES = (".svs", ".ndpi", ".scn", ".mrxs", ".vms", ".vmu", ".bif", ".svslide")
SIGNAL_SUFFIXES = {
    **dict.fromkeys((".edf", ".bdf", ".rec"), "edf"),
    **dict.fromkeys((".vhdr", ".set", ".fif", ".fif.gz"), "mne_raw"),
    **dict.fromkeys((".txt", ".csv", ".tsv"), "text"),
    ".npy": "arrays",
}
RECORDINGS = ("edf", "mne_raw", "text")


def suffix_of(name: str) -> str:
    """The lower-case suffix, with the one before it where that is `.gz`."""
    name = name.lower()
    dot = name.rfind(".", 0, len(name.removesuffix(".gz")))
    return name[dot:] if dot >= 0 else ""


def read_header(source: Source) -> Header:
    return import_module(f"{__name__}.{source.format}").read_header(source)


def decode(source: Source, spatial_dims: int) -> Decoded:
    if source.format in RECORDINGS:
        return open_signal(source).decoded()
    return import_module(f"{__name__}.{source.format}").decode(source, spatial_dims)


def open_signal(source: Source) -> Signal:
    if source.format in RECORDINGS:
        return import_module(f"{__name__}.{source.format}").open_signal(source)
    return signal_of(decode(source, 1))  # a .npy file is only mapped
