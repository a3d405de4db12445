"""A pydicom decoding plugin for lossless and 12-bit JPEG, which archives often use. It hands them to imagecodecs."""

from typing import Any

from pydicom.pixels import get_decoder
from pydicom.uid import JPEGExtended12Bit, JPEGLossless, JPEGLosslessSV1

DECODER_DEPENDENCIES = dict.fromkeys((JPEGExtended12Bit, JPEGLossless, JPEGLosslessSV1), ("imagecodecs",))


def register() -> None:
    for syntax in DECODER_DEPENDENCIES:
        get_decoder(syntax).add_plugin("monai_ood", (__name__, decode_frame.__name__))


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    import imagecodecs

    # Equal colour spaces in and out leave the conversion to pydicom, which knows the right one from the header.
    space = "RGB" if runner.samples_per_pixel == 3 else None
    samples = imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space)
    samples = samples.astype(f"u{runner.bits_allocated // 8}")
    if runner.pixel_representation == 1:  # JPEG has no sign: extend it from the highest stored bit
        unused = runner.bits_allocated - runner.bits_stored
        samples = (samples << unused).view(f"i{samples.itemsize}") >> unused
    return samples.tobytes()
