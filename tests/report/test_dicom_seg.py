import highdicom as hd
import nibabel as nib
import numpy as np
import pydicom
import pytest
from pydicom.uid import generate_uid

import monai_ood
from monai_ood import InputError
from monai_ood.data.phantoms import phantom
from tests.data.writers import slice_geometry, write_dicom, write_dicom_series, write_enhanced_dicom
from tests.support import command, read_rows

STEP = 200 / 24
GRID = np.array([[STEP, 0, 0, -96], [0, STEP, 0, -96], [0, 0, STEP, -96], [0, 0, 0, 1]])
STUDY = {"StudyInstanceUID": generate_uid(), "FrameOfReferenceUID": generate_uid()}


def head(axes):
    """With a lesion 29 mm to the patient's right, and above the middle."""
    values = phantom(np.random.default_rng(5), 24, 3, (0.3, 0, 0.15))[0].astype(np.int16)
    turn = nib.orientations.ornt_transform([[0, 1], [1, 1], [2, 1]], nib.orientations.axcodes2ornt(axes))
    image = nib.Nifti1Image(values[1:-1], GRID @ nib.affines.from_matvec(np.eye(3), [1, 0, 0])).as_reoriented(turn)
    return np.asarray(image.dataobj), image.affine


def marked_points(path):
    """In RAS mm, from nothing but the SEG's own geometry."""
    volume = hd.seg.segread(path).get_volume(combine_segments=True)
    return volume.map_indices_to_reference(np.argwhere(volume.array)) * [-1, -1, 1]


@pytest.mark.parametrize(
    ("axes", "write"), [("LPS", write_dicom_series), ("PIR", write_dicom_series), ("LPS", write_enhanced_dicom)]
)
def test_a_one_sided_lesion_comes_back_where_it_is(axes, write, volume_model, tmp_path):
    write(tmp_path / "scan", *head(axes), **STUDY)
    done = command("score", volume_model, tmp_path / "scan", "--out", tmp_path / "out", "--dicom-seg", "--maps")
    (row,) = read_rows(tmp_path / "out/scores.csv")
    assert done.exit_code == 0, row
    points, mask = marked_points(tmp_path / "out" / row["dicom_seg"]), nib.load(tmp_path / "out" / row["mask"])
    indices = nib.affines.apply_affine(np.linalg.inv(mask.affine), points).round().astype(int)
    assert sorted(indices.tolist()) == np.argwhere(mask.get_fdata()).tolist()
    assert points.mean(0) == pytest.approx([29, 0, 14], abs=12)
    segmentation = pydicom.dcmread(tmp_path / "out" / row["dicom_seg"])
    assert (segmentation.PatientID, segmentation.StudyInstanceUID) == ("MRN4711", STUDY["StudyInstanceUID"])


def test_each_frame_names_the_slice_it_was_drawn_on(volume_model, tmp_path):
    files = write_dicom_series(tmp_path / "scan", *head("LPS"), **STUDY)
    monai_ood.score(volume_model, tmp_path / "scan", tmp_path / "out", dicom_seg=True, report=False)
    sources = [pydicom.dcmread(file).SOPInstanceUID for file in files]
    planes = hd.seg.segread(tmp_path / "out/dicom_seg/00001.dcm").get_pixels_by_source_instance(sources)
    mask = monai_ood.Detector.load(volume_model).score(tmp_path / "scan").mask
    assert mask.any() and np.array_equal(planes[..., 0], mask.T)


def test_each_time_point_of_a_multi_frame_file_gets_its_own(volume_model, tmp_path):
    values, affine = head("LPS")
    path = write_enhanced_dicom(tmp_path / "scan", np.dstack([values, values[::-1]]), affine, **STUDY)
    dataset = pydicom.dcmread(path)
    groups = list(dataset.PerFrameFunctionalGroupsSequence)
    dataset.PerFrameFunctionalGroupsSequence = groups[24:] * 2
    dataset.save_as(path)
    monai_ood.score(volume_model, path, tmp_path / "out", dicom_seg=True, report=False)
    centres = [marked_points(tmp_path / f"out/dicom_seg/0000{number}.dcm").mean(0) for number in (1, 2)]
    assert np.array(centres) == pytest.approx(np.array([[-29, 0, 14], [29, 0, 14]]), abs=12)


def test_a_picture_gets_one_and_headers_that_allow_none_cost_no_score(slice_model, tmp_path):
    picture = phantom(np.random.default_rng(1), 32, 2, (0.1, 0.3))[0].astype(np.int16)
    write_dicom(tmp_path / "in/a.dcm", picture, **STUDY, **slice_geometry(GRID, 0))
    write_dicom(tmp_path / "in/b.dcm", picture)
    done = command("score", slice_model, tmp_path / "in", "--out", tmp_path / "out", "--dicom-seg")
    good, bad = sorted(read_rows(tmp_path / "out/scores.csv"), key=lambda row: row["path"])
    assert np.nonzero(pydicom.dcmread(tmp_path / "out" / good["dicom_seg"]).pixel_array)[1].mean() > 17
    assert done.exit_code == 1 and bad["score"] and "StudyInstanceUID" in bad["dicom_seg_error"]


@pytest.mark.parametrize(("more", "message"), [(["--pseudonymise"], "cannot be combined"), ([], "needs DICOM inputs")])
def test_it_is_refused_where_it_makes_no_sense(more, message, slice_model, slices, tmp_path):
    with pytest.raises(InputError, match=message):
        command("score", slice_model, slices / "test", "--out", tmp_path, "--dicom-seg", *more)
    assert not list(tmp_path.glob("[!.]*"))
