"""Small files of the kinds that scanners and cameras write."""

from pathlib import Path

import edfio
import nibabel
import numpy as np
import SimpleITK as sitk
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import EnhancedMRImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid

FLIP_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
AXIAL = np.array([[-2.0, 0, 0, 30], [0, -3.0, 0, 40], [0, 0, 5.0, -10], [0, 0, 0, 1]])
PATIENT = {"PatientName": "Lovelace^Ada", "PatientID": "MRN4711", "PatientBirthDate": "19151210"}


def noise(*shape, seed=0, dtype=np.uint16, top=1000):
    return np.random.default_rng(seed).integers(0, top, shape).astype(dtype)


def prepared(path):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_picture(path, values=None, **options):
    Image.fromarray(noise(6, 8, dtype=np.uint8, top=256) if values is None else values).save(prepared(path), **options)
    return Path(path)


def write_nifti(path, values, affine=AXIAL):
    """Also writes Analyze pairs and MGZ, by the suffix."""
    nibabel.save(nibabel.Nifti1Image(values, affine), prepared(path))
    return Path(path)


def itk_image(values, affine=AXIAL):
    image = sitk.GetImageFromArray(values.T, isVector=False)
    lps = FLIP_TO_LPS @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(lps[:3, 3].tolist())
    return image


def write_itk(path, values, affine=AXIAL, compress=False):
    sitk.WriteImage(itk_image(values, affine), str(prepared(path)), useCompression=compress)
    return Path(path)


def write_edf(path, channels, rates):
    """`channels` maps names to samples; an annotation track is added."""
    signals = [edfio.EdfSignal(v, rate, label=name) for (name, v), rate in zip(channels.items(), rates, strict=True)]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(0, None, "start")]).write(prepared(path))
    return Path(path)


def write_dicom(path, pixels, compression=None, **tags):
    """One file of (rows, columns) or (frames, rows, columns) integers. A tag given as None is left out.

    `private` maps (group, creator, element) to (VR, value).
    """
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    bits = tags.pop("BitsStored", 8 * pixels.itemsize)
    dataset.set_pixel_data(np.ascontiguousarray(pixels), tags.pop("PhotometricInterpretation", "MONOCHROME2"), bits)
    defaults = {"SOPClassUID": MRImageStorage, "Modality": "MR", "SeriesInstanceUID": generate_uid(), **PATIENT}
    for (group, creator, element), (kind, value) in tags.pop("private", {}).items():
        dataset.private_block(group, creator, create=True).add_new(element, kind, value)
    for keyword, value in {**defaults, **tags}.items():
        if value is not None:
            setattr(dataset, keyword, value)
    if compression:
        dataset.compress(compression)
    dataset.save_as(prepared(path), enforce_file_format=True)
    return Path(path)


def slice_geometry(affine, k):
    lps = FLIP_TO_LPS @ affine
    spacing = np.linalg.norm(lps[:3, :2], axis=0)
    return {
        "PixelSpacing": spacing[::-1].round(6).tolist(),
        "ImageOrientationPatient": (lps[:3, :2] / spacing).T.ravel().round(8).tolist(),
        "ImagePositionPatient": (lps @ [0, 0, k, 1])[:3].round(6).tolist(),
    }


def write_dicom_series(folder, volume, affine=AXIAL, prefix="IM", suffix=".dcm", **tags):
    """One file for each slice of an (I, J, K) volume, returned in slice order.

    File names and instance numbers are shuffled, as archives do.
    """
    tags = {"SeriesInstanceUID": generate_uid(), "SeriesNumber": 1, "SeriesDescription": "T1 axial", **tags}
    numbers = np.random.default_rng(1).permutation(volume.shape[2]).tolist()
    return [
        write_dicom(
            Path(folder) / f"{prefix}{number}{suffix}",
            volume[:, :, k].T,
            **{"InstanceNumber": number + 1, **slice_geometry(affine, k), **tags},
        )
        for k, number in enumerate(numbers)
    ]


def write_enhanced_dicom(path, volume, affine=AXIAL, slopes=None, **tags):
    """A multi-frame file with its frames stored last slice first, each with a rescale slope of its own."""

    def item(**values):
        dataset = Dataset()
        for keyword, value in values.items():
            setattr(dataset, keyword, value)
        return [dataset]

    geometry = slice_geometry(affine, 0)
    shared = item(
        PixelMeasuresSequence=item(PixelSpacing=geometry["PixelSpacing"]),
        PlaneOrientationSequence=item(ImageOrientationPatient=geometry["ImageOrientationPatient"]),
    )
    per_frame = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=slice_geometry(affine, k)["ImagePositionPatient"]),
            PixelValueTransformationSequence=item(RescaleSlope=slopes[k] if slopes else 1, RescaleIntercept=0),
        )[0]
        for k in reversed(range(volume.shape[2]))
    ]
    groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": per_frame}
    return write_dicom(path, volume.T[::-1], SOPClassUID=EnhancedMRImageStorage, **groups, **tags)


def truncate(path, keep=0.6):
    """Keep a share of the file, or a number of bytes."""
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[: keep if isinstance(keep, int) else int(keep * len(content))])
    return Path(path)
