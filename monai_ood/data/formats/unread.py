"""Files that may hold a case, in a form that is not read. Each has its advice."""

_UNPACK = "it is an archive; unzip it, and give the folder"
ARCHIVES = dict.fromkeys((".zip", ".tar", ".tar.gz", ".tgz", ".7z", ".rar"), _UNPACK)


def _advice(what_to_do: str, suffixes: str) -> dict[str, str]:
    return {suffix: f"{suffix} files are not read; {what_to_do}" for suffix in suffixes.split()}


IMAGES = {
    **_advice("save it as PNG, JPEG or TIFF", ".heic .heif .avif .jxl .jp2 .j2k .gif .pgm .ppm .dng .cr2 .nef"),
    **_advice("export it as TIFF", ".czi .nd2 .lif .lsm .vsi .oib .isyntax"),
    **_advice("convert it to NIfTI", ".mnc .mnc.gz .par .head .mif .mif.gz .gipl"),
    **_advice("decompress it", ".dcm.gz .nii.bz2 .nrrd.gz .mha.gz"),
    **dict.fromkeys((".img", ".img.gz"), "its header, a .hdr file of the same name, is missing"),
}
SIGNALS = {
    **_advice("export it as EDF", ".cnt .gdf .xdf .trc .nwb .hea .e .mefd .cdt"),
    **_advice("decompress it", ".edf.gz .bdf.gz"),
    ".eeg": "it has no BrainVision header (.vhdr) beside it; export it as EDF if it is from another system",
    ".fdt": "its header, a .set file of the same name, is missing",
}
# These hold a study's other data as often as its cases.
CONTAINERS = _advice("save each case as .npy, or as another file that is", ".mat .npz .h5 .hdf5") | ARCHIVES
