"""Folders as studies keep them: BIDS, challenges' names, links, archives and SPM's volumes."""

import zipfile

import nibabel
import numpy as np
import pytest

from monai_ood.data.finding import describe, find_cases, require_one_sequence
from monai_ood.errors import InputError
from tests.data.helpers import assert_same_head, failure, names, read_one
from tests.data.test_finding import touch
from tests.data.writers import AXIAL, noise, prepared, write_nifti, write_picture
from tests.support import command

HEAD = np.pad(1 + noise(6, 5, 4, dtype=np.float32), 2)


def test_bids_gives_raw_scans_with_sessions_under_their_subject(tmp_path):
    raw = [f"sub-0{n}/ses-{s}/anat/sub-0{n}_ses-{s}_T1w.nii" for n in (1, 2) for s in (1, 2)]
    derived = "derivatives/fmriprep/sub-01/anat/sub-01_desc-preproc_T1w.nii"
    touch(tmp_path, "dataset_description.json", *raw, derived, "sourcedata/sub-01_T1w.nii", "stimuli/face.png")
    listing = find_cases(tmp_path)
    assert names(listing, tmp_path) == raw and {case.subject for case in listing.cases} == {"sub-01", "sub-02"}
    assert "derivatives: BIDS keeps no raw scans there" in command("list", tmp_path).stdout
    assert names(find_cases(tmp_path / "derivatives"), tmp_path) == [derived]


def test_outside_bids_any_folder_is_searched(tmp_path):
    touch(tmp_path, "derivatives/a.png", "stimuli/b.png")
    assert len(find_cases(tmp_path).cases) == 2


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        ("sub-0{}_T1w", "sub-0{}_inplaneT2 sub-0{}_mod-T1w_defacemask sub-0{}_magnitude1 sub-0{}_phasediff"),
        ("sub-0{}_T1w", "sub-0{}_UNIT1 sub-0{}_ce-gad_T1w sub-0{}_part-phase_T1w"),
        ("sub-0{}_desc-preproc_T1w", "sub-0{}_space-MNI152_desc-preproc_T1w"),
        ("BraTS_00{}_t1", "BraTS_00{}_t1ce BraTS_00{}_t2 BraTS_00{}_flair BraTS_00{}_seg"),
        ("IXI00{}-Guys-T1", "IXI00{}-Guys-PD IXI00{}-Guys-MRA"),
        ("scan{}", "scan{}_mask"),
    ],
)
def test_a_mix_of_names_is_refused_with_advice_that_works(tmp_path, wanted, others):
    touch(tmp_path, *(f"{name.format(n)}.nii.gz" for name in (wanted, *others.split()) for n in (1, 2)))
    with pytest.raises(InputError, match="the cases mix") as refusal:
        require_one_sequence(find_cases(tmp_path).cases)
    advised = find_cases(tmp_path, series=str(refusal.value).split('"')[1]).cases
    assert [case.files[0].name for case in advised if not case.skipped] == [
        f"{wanted.format(n)}.nii.gz" for n in (1, 2)
    ]


def test_names_that_tell_no_sequence_are_no_mix_and_a_challenges_folders_are_subjects(tmp_path):
    touch(tmp_path, "BraTS_001/sub_T1w.nii", "BraTS_001/x-t1.nii", "BraTS_002/first.nii", "BraTS_002/second.nii")
    cases = find_cases(tmp_path).cases
    require_one_sequence(cases)
    assert {case.subject for case in cases} == {"BraTS_001", "BraTS_002"}


@pytest.mark.parametrize("name", ["a.nii.gz", "a.png", "a.dcm", "IM0001"])
@pytest.mark.parametrize(("target", "cause"), [("../.git/annex/objects/x", "not fetched"), (None, "back to itself")])
def test_a_link_that_leads_nowhere_fails_alone(tmp_path, name, target, cause):
    write_picture(tmp_path / "z.png")
    (tmp_path / name).symlink_to(target or name)
    for inputs in (tmp_path, sorted(tmp_path.iterdir())):
        errors = {case.files[0].name: describe(case).get("error") for case in find_cases(inputs).cases}
        assert errors.keys() == {name, "z.png"} and cause in errors[name] and not errors["z.png"]


def test_a_pointer_in_the_place_of_a_file_is_named(tmp_path):
    (tmp_path / "a.nii.gz").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    assert "git lfs pull" in failure(tmp_path)


def test_an_archive_is_named_with_advice(tmp_path):
    zipfile.ZipFile(tmp_path / "download.zip", "w").close()
    with pytest.raises(InputError, match="no images found.*download.zip: it is an archive; unzip it"):
        find_cases(tmp_path)
    assert "unzip it" in failure(tmp_path / "download.zip")
    write_picture(tmp_path / "a.png")
    assert "download.zip: it is an archive" in find_cases(tmp_path).remarks()[0]


@pytest.mark.parametrize(("name", "cause"), [("a.HEIC", "save it as PNG"), ("a.mnc", "NIfTI"), ("a.img", ".hdr file")])
def test_an_image_that_is_not_read_has_a_row(tmp_path, name, cause):
    touch(tmp_path, name)
    assert cause in failure(tmp_path)


def test_nan_around_the_anatomy_is_background(tmp_path):
    assert_same_head(read_one(write_nifti(tmp_path / "a.nii", np.where(HEAD > 0, HEAD, np.nan))), HEAD, AXIAL)
    scores = np.where(HEAD > 0, HEAD / 250 - 2, np.nan)
    right = np.nan_to_num(scores, nan=np.nanmin(scores))
    assert_same_head(read_one(write_nifti(tmp_path / "z.nii", scores)), right, AXIAL)


@pytest.mark.parametrize("hole", [np.s_[4, 4, 4], np.s_[:, :, 4], np.s_[:]])
def test_nan_within_the_anatomy_is_an_error(tmp_path, hole):
    head = np.where(HEAD > 0, HEAD, np.nan)
    head[hole] = np.nan
    assert "NaN" in failure(write_nifti(tmp_path / "a.nii", head))


def with_spacings(path, sform, pixdim, qform_code=1):
    file = nibabel.Nifti1Image(HEAD, None)
    file.header.set_qform(np.diag([pixdim] * 3 + [1]), qform_code)
    file.header.set_sform(np.diag([sform] * 3 + [1]), 1)
    file.to_filename(prepared(path))
    return path


@pytest.mark.parametrize(
    ("sform", "pixdim", "code", "right"), [(1, 5, 1, 5), (1, 5, 0, 5), (5, 1, 0, 5), (5.5, 5, 1, 5.5)]
)
def test_a_spacing_that_was_left_at_one_gives_way(tmp_path, sform, pixdim, code, right):
    image = read_one(with_spacings(tmp_path / "a.nii", sform, pixdim, code))
    assert_same_head(image, HEAD, np.diag([right] * 3 + [1]))


def test_spacings_that_cannot_be_right_are_named(tmp_path):
    assert "sform says 2x2x2, and its pixdim 5x5x5" in failure(with_spacings(tmp_path / "a.nii", 2, 5))
    file = nibabel.Nifti1Image(HEAD, AXIAL)
    file.header.set_xyzt_units("meter")
    file.to_filename(tmp_path / "b.nii")
    assert "impossible size, 20 x 27 x 40 metres" in failure(tmp_path / "b.nii")
