import subprocess
import sys

import pytest

from monai_ood.data.finding import find_cases, require_one_sequence
from monai_ood.errors import InputError
from tests.data.helpers import failure, names
from tests.data.writers import noise, prepared, write_dicom, write_nifti


def touch(root, *paths):
    for path in paths:
        prepared(root / path).touch()


def test_folders_are_searched_in_order_and_strays_counted(tmp_path):
    touch(tmp_path, "b/deep/é 1.PNG", "a.jpg", ".DS_Store", "._a.jpg", "a.json", "b/README", "b/Thumbs.db")
    touch(tmp_path, "model/recipe.json", "model/a.png", "out/.monai-ood", "out/maps/a.tif", ".git/a.png")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    listing = find_cases(str(tmp_path))
    assert (names(listing, tmp_path), listing.passed_over) == (["a.jpg", "b/deep/é 1.PNG"], 5)


def test_inputs_without_cases_are_refused(tmp_path):
    touch(tmp_path, "notes/README", "out/.monai-ood", "out/a.png")
    for inputs, cause in (
        (tmp_path / "absent", "absent: no such file or folder"),
        (tmp_path / "notes", "notes: no images found"),
        (tmp_path / "out", "out: it holds a model or results"),
        ([], "no inputs"),
        ("", "empty"),
    ):
        with pytest.raises(InputError, match=cause):
            find_cases(inputs)


def test_a_named_file_of_another_kind_and_a_dead_link_are_failed_cases(tmp_path):
    touch(tmp_path, "report.pdf")
    (tmp_path / "a.png").symlink_to(tmp_path / "gone")
    assert "not an image file" in failure(tmp_path / "report.pdf")
    assert "no such file" in failure(tmp_path)


def test_an_input_given_twice_has_two_names(tmp_path):
    touch(tmp_path, "a.png")
    listing = find_cases([tmp_path, tmp_path / "a.png", *find_cases(tmp_path).cases])
    assert names(listing, tmp_path) == ["a.png", "a.png#repeat=2", "a.png#repeat=3"]


def grid(folders, files):
    return [f"{folder}/{file}.png" for folder in folders for file in range(files)]


PEOPLE = [f"TCGA_{n}" for n in range(12)]
BY_FOLDER = "one folder a subject"


@pytest.mark.parametrize(
    ("paths", "subjects", "source"),
    [
        (grid(PEOPLE, 2), set(PEOPLE), BY_FOLDER),
        (grid([f"site{n % 2}/{name}/anat" for n, name in enumerate(PEOPLE)], 2), set(PEOPLE), BY_FOLDER),
        (grid(["patient01", "patient02"], 3), {"patient01", "patient02"}, BY_FOLDER),
        (["sub-01/ses-1/a.png", "sub-01/ses-2/a.png", "sub-AB_T1w.png"], {"sub-01", "sub-AB"}, "BIDS names"),
        (grid(["basophil", "monocyte", "sub-images"], 5), {None}, "one case a subject"),
        (grid(range(10), 3), {None}, "one case a subject"),
        (grid("abcdefghijkl", 51), {None}, "one case a subject"),
    ],
)
def test_subjects(tmp_path, paths, subjects, source):
    touch(tmp_path, *paths)
    for inputs in (tmp_path, sorted(tmp_path.iterdir())):
        listing = find_cases(inputs)
        assert ({case.subject for case in listing.cases}, listing.subject_source) == (subjects, source)


def test_bids_sequences_are_selected_by_file_name(tmp_path):
    for name in ("sub-01_T1w", "sub-02_acq-fast_T1w", "sub-01_FLAIR"):
        write_nifti(tmp_path / f"{name}.nii.gz", noise(2, 2, 2))
    with pytest.raises(InputError, match='--series "_T1w"'):
        require_one_sequence(find_cases(tmp_path).cases)
    cases = find_cases(tmp_path, series="_t1W").cases
    assert [case.skipped for case in cases] == [True, False, False]
    require_one_sequence(cases)
    with pytest.raises(InputError, match=r"'T2w' matches none of 'sub-01_FLAIR"):
        find_cases(tmp_path, series="T2w")


def test_finding_does_not_import_torch(tmp_path):
    write_nifti(tmp_path / "a.nii", noise(2, 2, 2))
    write_dicom(tmp_path / "a.dcm", noise(2, 2))
    script = (
        "import sys; from monai_ood.data.finding import describe, find_cases;"
        "print(len([describe(case) for case in find_cases(sys.argv[1]).cases]), {'torch', 'monai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "2 set()"
