import json

import nibabel
import numpy as np
import pytest

from monai_ood.data.finding import find_cases
from monai_ood.errors import InputError
from tests.data.helpers import assert_same_head, failure, names, read_one
from tests.data.writers import AXIAL, noise, write_dicom_series, write_nifti, write_picture

CLEAN = "image,subject,class,group,mask,kind\nscans/é 1.png,007,a,GE,masks/1.png,x\nscans/2.png,8,,,,\n"
HEAD = noise(6, 5, 4)


def table(folder, text, name="cases.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("/", "\\").replace("\n", "\r\n;;;;;\r\n\r\n"),
        CLEAN.replace("image,subject", '" Image ",SUBJECT').replace(",", ", "),
        "Normal scans, May\n\n" + CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("\n", ";;\n"),
        CLEAN.replace("8,,,,", "8"),
    ],
    ids=["clean", "excel", "padded", "titled", "empty columns", "short row"],
)
def test_a_csv_is_the_same_however_it_was_saved(tmp_path, text):
    paths = [write_picture(tmp_path / "scans" / name) for name in ("é 1.png", "2.png")]
    listing = find_cases(table(tmp_path, text))
    assert [(c.name, c.subject, c.label, c.group, c.mask, c.columns["kind"], c.error) for c in listing.cases] == [
        (str(paths[0]), "007", "a", "GE", tmp_path / "masks/1.png", "x", None),
        (str(paths[1]), "8", None, None, None, "", None),
    ]
    assert listing.subject_source == "the CSV's subject column"


def test_letter_case_does_not_split_a_subject_class_or_group(tmp_path):
    cases = find_cases(table(tmp_path, "image,subject,class,group\na.png,S1,Mono,GE\nb.png,s1,mono,ge\n")).cases
    assert {(case.subject, case.label, case.group) for case in cases} == {("S1", "Mono", "GE")}


def test_a_no_break_space_does_not_split_a_group(tmp_path):
    cases = find_cases(table(tmp_path, "image,group\na.png,site A\nb.png,site\xa0A\n")).cases
    assert {case.group for case in cases} == {"site A"}


@pytest.mark.parametrize("title", ["Sampling Rate", "samplingRate", "sampling rate (Hz)"])
def test_the_sampling_rate_may_be_titled_in_words(tmp_path, title):
    (case,) = find_cases(table(tmp_path, f"image,{title}\na.txt,250\n"), signals=True).cases
    assert case.columns["sampling_rate"] == "250"


def test_bits_as_pandas_writes_them(tmp_path):
    write_picture(tmp_path / "a.png", noise(5, 6))
    assert read_one(table(tmp_path, "image,bits\na.png,12.0\n"), 2).meta["white"] == 4095


def test_bad_rows_stay_in_the_listing(tmp_path):
    write_picture(tmp_path / "a.png")
    cases = find_cases(table(tmp_path, "image,subject\ngone.png,1\n,2\na.png,Smith, J\na.png,NA\n")).cases
    assert [(case.error or "").removeprefix(f"{tmp_path}/").split(";")[0] for case in cases] == [
        "gone.png: no such file",
        "cases.csv#line=3: an image cell is empty",
        "cases.csv#line=4: the row has more cells than the header",
        "",
    ]
    assert [case.subject for case in cases] == ["1", "2", "Smith", None]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "file,subject\na.png,1\n", "column named 'image'"),
        ("a.csv", "image,Image\na.png,b.png\n", "'image' appears twice"),
        ("a.csv", 'image,note\na.png,"open\nb.png,x\n', "quote"),
        ("a.csv", "", "the file is empty"),
        ("a.csv", "image\n", "no images found"),
        ("a.csv", "image\né.png\n".encode("cp1252"), "not UTF-8"),
        ("a.csv", "image\na.png\n".encode("utf-16"), "not UTF-8"),
        ("a.json", '{"EchoTime": 0.03}', "not a Decathlon data list"),
        ("a.json", '{"training": [', "not valid JSON"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        find_cases(table(tmp_path, text, name))


def test_a_row_may_name_a_dicom_folder_and_overrides_its_patient(tmp_path):
    write_dicom_series(tmp_path / "series", HEAD)
    (case,) = find_cases(table(tmp_path, "image,subject\nseries,s1\n")).cases
    assert case.subject == "s1"
    assert_same_head(read_one(case), HEAD, AXIAL)


def test_further_sequences_become_channels_on_the_first_ones_grid(tmp_path):
    def ramp(shape, affine):
        return nibabel.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)) @ [1.0, 2, 3]

    finer = np.array([[1.5, 0, 0, 10], [0, 2, 0, 20], [0, 0, 4, -15], [0, 0, 0, 1]])
    write_nifti(tmp_path / "t1.nii", HEAD)
    nibabel.as_closest_canonical(nibabel.Nifti1Image(HEAD * 2, AXIAL)).to_filename(tmp_path / "t2.nii")
    write_nifti(tmp_path / "flair.nii", ramp((16, 13, 8), finer), finer)
    image = read_one(table(tmp_path, "image_3,image,image_2\nflair.nii,t1.nii,t2.nii\n"))
    np.testing.assert_allclose(image.numpy(), [HEAD, HEAD * 2, ramp(HEAD.shape, AXIAL)], atol=1e-3)
    assert np.array_equal(image.affine, AXIAL)


def test_a_channel_that_does_not_fit_is_named(tmp_path):
    write_picture(tmp_path / "a.png", noise(6, 8))
    write_picture(tmp_path / "b.png", noise(8, 6))
    write_nifti(tmp_path / "a.nii", HEAD)
    write_nifti(tmp_path / "far.nii", HEAD, np.eye(4))
    assert "b.png: its shape 8x6" in failure(table(tmp_path, "image,image_2\na.png,b.png\n"), 2)
    assert "far.nii: it does not overlap" in failure(table(tmp_path, "image,image_2\na.nii,far.nii\n"))


def test_a_decathlon_list_gives_the_section_that_is_asked_for(tmp_path):
    for name in "abc":
        write_nifti(tmp_path / f"{name}.nii", HEAD)
    training = [{"image": "./a.nii", "label": "./m.nii.gz"}, {"image": ["b.nii", "c.nii"], "label": 0}]
    path = table(tmp_path, json.dumps({"training": training, "test": ["./c.nii"]}), "dataset.json")
    first, second = find_cases(path).cases
    assert (first.mask, second.label, read_one(second).shape[0]) == (tmp_path / "m.nii.gz", "0", 2)
    assert names(find_cases(path, section="test"), tmp_path) == ["c.nii"]


def test_decathlon_modalities_are_channels(tmp_path):
    write_nifti(tmp_path / "a.nii", stacked := noise(6, 5, 4, 2))

    def data_list(*modalities):
        content = {"modality": dict(enumerate(modalities)), "training": [{"image": "a.nii"}]}
        return table(tmp_path, json.dumps(content), "dataset.json")

    assert np.array_equal(read_one(data_list("T1", "T2")), np.moveaxis(stacked, -1, 0))
    assert len(find_cases(data_list("BOLD")).cases) == 2
    assert "names 3 modalities" in failure(data_list("T1", "T2", "FLAIR"))
