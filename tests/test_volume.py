import nibabel as nib
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

from monai_ood import InputError
from monai_ood.data.ct_phantoms import MISTAKES, PELVIS, abdomen, write_ct_task
from monai_ood.data.finding import find_cases
from monai_ood.data.phantoms import phantom
from monai_ood.transforms import Volumes, volumes
from monai_ood.transforms.units import has_units, is_ct, sample_of
from tests.contract import check_contract
from tests.gross import shares_flagged
from tests.support import command, quick_fit

SIZE = 36
RANDOM = np.random.default_rng(7)
NEW = [abdomen(RANDOM, SIZE)[0] for _ in range(3)]
CT, HEAD = np.asarray(NEW[0].dataobj).astype(np.float32), phantom(RANDOM, 24, 3)[0].astype(np.float32)


def read(*scans):
    return [case.read(3) for case in find_cases(list(scans)).cases]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    write_ct_task(folder := tmp_path_factory.mktemp("ct"), train=24, test=3, size=SIZE)
    return folder


@pytest.fixture(scope="module")
def detector(task):
    return quick_fit(task / "train", "volume", 10, {"batch_size": 2})


def test_the_contract(detector, task, tmp_path):
    check_contract(detector, task / "test/lesion", tmp_path, commands=True)


def test_gross_inputs_are_flagged(detector, task):
    assert min(shares_flagged(detector, task / "test/normal", 4).values()) == 1


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        *((name, "intensity scale") for name in ("no_intercept", "doubled", "zero_to_one")),
        *((name, "orientation") for name in ("prone", "upside_down")),
        ("wrong_spacing", "voxel spacing"),
        ("cut_off", "cut off"),
    ],
)
def test_a_mistake_is_flagged_with_its_reason(mistake, reason, detector):
    results = detector.score([MISTAKES[mistake](scan) for scan in NEW[:2]])
    assert [(result.reason, result.p_whole <= 0.05) for result in results] == [(reason, True)] * 2


def test_a_pelvis_is_another_body_part_and_abdomens_pass(detector):
    assert detector.score(abdomen(np.random.default_rng(0), SIZE, PELVIS)[0]).reason == "body part"
    assert sum(bool(result.is_ood) for result in detector.score(NEW)) <= 1


def test_neither_the_order_of_the_axes_nor_padding_matters(detector):
    plain, turned = detector.score([NEW[0], NEW[0].as_reoriented([[2, -1], [0, 1], [1, -1]])])
    assert turned.score == pytest.approx(plain.score, abs=0.01) and turned.map.shape != plain.map.shape == CT.shape
    padded = CT.copy()
    padded[:3, :3] = -3024
    assert detector.score(nib.Nifti1Image(padded, NEW[0].affine)).score == pytest.approx(plain.score, abs=0.3)


def test_a_large_scan_is_averaged_down_and_mapped_on_its_own_grid(detector, monkeypatch):
    monkeypatch.setattr(volumes, "_MOST_VOXELS", 3 * CT.size)
    fine = nib.Nifti1Image(CT.repeat(2, 0).repeat(2, 1).repeat(2, 2), NEW[0].affine @ np.diag([0.5, 0.5, 0.5, 1]))
    (image,), preprocessing = read(fine), detector.preprocessing
    prepared = preprocessing(image)
    there_and_back = prepared.to_input(preprocessing.unpacked(prepared.items)[0])
    assert detector.score(fine).map.shape == fine.shape
    assert np.corrcoef(there_and_back.ravel(), image.numpy().ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("values", "ct", "units"),
    [
        (CT, True, True),
        (CT[12:24, 12:24].clip(-200), False, True),
        (HEAD / 95 + 9 * (RANDOM.random(HEAD.shape) < 0.002), False, True),
        (HEAD, False, False),
        (HEAD / 255, False, False),
        ((HEAD - HEAD.mean()) / HEAD.std(), False, False),
    ],
    ids=["CT", "CT without air", "SUV", "MRI", "MRI from 0 to 1", "z-scored MRI"],
)
def test_units_are_recognised(values, ct, units):
    sample = sample_of(torch.from_numpy(values).float())
    assert (is_ct(sample), has_units([sample])) == (ct, units)


def test_each_channel_keeps_its_units_or_is_normalised(capsys):
    def both(scan, gain=1):
        values = np.asarray(scan.dataobj).astype(np.float32)
        return torch.from_numpy(np.stack([gain * values, gain * (values + 1024)]))

    (preprocessing := Volumes(alignment="centre")).fit(read(*map(both, NEW)))
    plain, doubled = (preprocessing(image).items[0] for image in read(both(NEW[0]), both(NEW[0], 2)))
    assert preprocessing.absolute == [True, False] and "channel 1: absolute, from -1000" in capsys.readouterr().out
    assert (plain[0] - doubled[0]).abs().max() > 0.2 and abs(plain[1].max() - doubled[1].max()) < 0.05


def test_the_plan_can_be_overridden(capsys):
    Volumes(alignment="centre", spacing=20, patch=24, window=[-150, 250]).fit(read(*NEW))
    said = capsys.readouterr().out
    assert "Spacing: 20 mm" in said and "Patch: 24" in said and "from -150 to 250" in said
    with pytest.raises(InputError, match="window must be a low and a high value"):
        Volumes(window=[250, -150])


@pytest.mark.parametrize("bundle", ["brain_mri_2d", "brain_mri_3d"])
def test_the_brain_bundles_refuse_ct(bundle, task):
    with pytest.raises(InputError, match="it is a CT.*--bundle volume"):
        quick_fit(task / "train", bundle)


def test_list_suggests_a_bundle(task, slices):
    assert command("list", task / "train").stdout.endswith("Suggested bundle: volume\n")
    assert command("list", slices / "train").stdout.endswith("Suggested bundle: natural_image\n")


def test_blank_slices_are_a_cut_where_short_stacks_are_normal():
    def stack(seed, length, kept=None):
        head = phantom(np.random.default_rng(seed), 24, 3)[0][..., 12 - length // 2 : 12 + length // 2]
        return nib.Nifti1Image((head + 1.0) * (np.arange(length) < (kept or length)), np.diag([8] * 3 + [1]))

    detector = quick_fit([stack(seed, 6 + 2 * (seed % 6)) for seed in range(20)], "volume", 4, {"batch_size": 2})
    short, erased = detector.score([stack(50, 8), stack(50, 16, 8)])
    assert not short.is_ood and erased.reason == "cut off" and erased.score > 2 * short.score


def test_padding_stays_one_value_when_a_scan_is_averaged_down():
    padded = MetaTensor(torch.full((1, 47, 53, 41), -77.0))
    assert volumes._averaged(padded, 9000).as_tensor().unique().tolist() == [-77.0]
