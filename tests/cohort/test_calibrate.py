import shutil

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.data.phantoms import phantom
from tests.support import all_bytes, command, quick_fit, write_rows


def new_site(number, seed, lesion=None):
    """Heads from a scanner that adds stripes."""
    random = np.random.default_rng(seed)
    stripes = 12 * (1 + np.sin(2 * np.arange(32)))
    return [(phantom(random, 32, 2, lesion)[0] + stripes).astype(np.uint8) for _ in range(number)]


def flagged(detector, images):
    return np.mean([result.is_ood for result in detector.score_all(images)])


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site/test/normal").mkdir(parents=True)
    for index, image in enumerate(new_site(24, 1)):
        Image.fromarray(image).save(tmp_path / f"site/test/normal/{index}.png")
    return tmp_path / "site"


def test_false_alarms_return_to_alpha_and_lesions_are_still_found(slice_model):
    old, normal, lesioned = Detector.load(slice_model), new_site(100, 2), new_site(30, 3, (0.2, 0.25))
    new = monai_ood.calibrate(old, new_site(48, 1))
    assert flagged(old, normal) > 0.5 and flagged(new, normal) < 0.15 and flagged(new, lesioned) > 0.7
    assert not monai_ood.summarise(new, new.score_all(normal)).drifted


def test_the_network_is_kept_and_evaluate_refuses_the_new_cases(slice_model, site, tmp_path):
    before = all_bytes(slice_model)
    command("calibrate", slice_model, site, "--out", tmp_path / "new")
    assert all_bytes(slice_model) == before
    assert (tmp_path / "new/models/model.pt").read_bytes() == (slice_model / "models/model.pt").read_bytes()
    assert Detector.load(tmp_path / "new").score(new_site(1, 3, (0.2, 0.25))[0]).is_ood
    with pytest.raises(InputError, match="has seen 24 test cases"):
        monai_ood.evaluate(tmp_path / "new", site, tmp_path / "out")


def test_a_model_is_replaced_only_on_request_and_may_be_calibrated_again(slice_model, slices, site, tmp_path):
    model = shutil.copytree(slice_model, tmp_path / "model")
    with pytest.raises(InputError, match="--overwrite"):
        command("calibrate", model, site, "--out", model)
    assert all_bytes(model) == all_bytes(slice_model)
    command("calibrate", model, site, "--out", model, "--overwrite")
    command("calibrate", model, site, slices / "test/normal/000.png", "--out", model, "--overwrite")
    assert len(Detector.load(model).seen.state["images"]) == 60 + 25
    with pytest.raises(InputError, match=r"went into fitting.*\n.*007.png"):
        monai_ood.calibrate(model, [site, slices / "train/007.png"])


def test_a_subject_of_the_fit_is_refused(slices, site, tmp_path):
    rows = [{"image": path, "subject": f"7f3a{path.stem}"} for path in slices.glob("train/*")]
    detector = quick_fit(write_rows(tmp_path / "train.csv", rows))
    rows = [{"image": path, "subject": f"7f3a05{path.stem}"} for path in site.rglob("*.png")]
    with pytest.raises(InputError, match="its subject was in the training set"):
        monai_ood.calibrate(detector, write_rows(tmp_path / "site.csv", rows))


def test_too_few_cases_and_broken_ones_are_refused(slice_model, site, tmp_path):
    with pytest.raises(InputError, match="needs 19 different normal cases.* there are 10"):
        monai_ood.calibrate(slice_model, new_site(10, 1) * 3)
    (site / "broken.png").touch()
    with pytest.raises(InputError, match=r"nothing was calibrated:\n.*broken.png"):
        monai_ood.calibrate(slice_model, site, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def with_bright_block(path):
    """A model that has seen only middle slices finds the outer ones odd, so a faint lesion would not stand out."""
    head = nib.load(path)
    values = head.get_fdata()
    values[8:14, 8:14, 9:15] = 1.3 * values.max()
    return nib.Nifti1Image(values, head.affine)


def test_a_model_fitted_on_slices_can_be_calibrated_on_volumes(slice_model, slices, volumes):
    with pytest.raises(InputError, match="calibrate on normal volumes"):
        Detector.load(slice_model).score(volumes / "test/normal/000.nii.gz")
    detector = monai_ood.calibrate(slice_model, volumes / "train")
    normal = detector.score_all(volumes / "test/normal")
    lesioned = detector.score_all(list(map(with_bright_block, sorted(volumes.glob("test/normal/*")))))
    assert sum(result.is_ood for result in lesioned) > sum(result.is_ood for result in normal) + 1
    assert lesioned[0].map.shape == (24, 24, 24) and detector.score_all(slices / "test/normal")[0].failed
