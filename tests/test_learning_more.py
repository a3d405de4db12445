"""Abnormal examples, and going on from a model."""

import numpy as np
import pytest
import torch
from PIL import Image

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.data.examples import Examples
from monai_ood.data.finding import find_cases
from monai_ood.data.phantoms import phantom, write_phantom_task
from tests.support import SMALL, command, quick_fit, write_rows


def lesioned(task, count):
    paths = sorted((task / "test/lesion").iterdir())[:count]
    return [{"image": path, "kind": "glioma", "mask": task / "masks/lesion" / path.name} for path in paths]


@pytest.mark.parametrize("method", ["incp", "bigeminal"])
def test_rows_of_another_kind_are_examples_and_never_calibrate(method, slices, tmp_path):
    normal = [{"image": path, "kind": "Normal", "mask": ""} for path in (slices / "train").iterdir()]
    rows = [*normal, *lesioned(slices, 3), *(row | {"mask": ""} for row in lesioned(slices, 5)[3:])]
    rows.append(lesioned(slices, 6)[5] | {"kind": "unsure"})
    plain, taught = (quick_fit(write_rows(tmp_path / "a.csv", own), method=method) for own in (normal, rows))
    assert taught.about["cases"]["calibration"] == 60
    assert not all(a.equal(b) for a, b in zip(plain.network.parameters(), taught.network.parameters(), strict=True))
    with pytest.raises(InputError, match="has seen 5 test cases"):
        monai_ood.evaluate(taught, slices, tmp_path / "out")
    assert (
        monai_ood.calibrate(plain, write_rows(tmp_path / "b.csv", rows[60:] + fresh_rows(tmp_path))).about["cases"][
            "calibration"
        ]
        == 20
    )


def fresh_rows(folder):
    write_phantom_task(folder / "fresh", train=20, test=0, size=32, seed=7)
    return [{"image": path, "kind": "", "mask": ""} for path in (folder / "fresh/train").iterdir()]


def test_a_table_without_normal_rows_is_refused(slices, tmp_path):
    with pytest.raises(InputError, match="no case is normal.*glioma"):
        quick_fit(write_rows(tmp_path / "a.csv", lesioned(slices, 3)))


def test_a_case_cannot_be_both(slices):
    with pytest.raises(InputError, match="both the normal and the abnormal"):
        quick_fit(slices / "train", abnormal=slices / "train/000.png")


@pytest.mark.parametrize(("model", "task"), [("slice_model", "slices"), ("volume_model", "volumes")])
def test_a_mask_reaches_the_networks_grid(model, task, request, tmp_path):
    detector, folder = Detector.load(request.getfixturevalue(model), "cpu"), request.getfixturevalue(task)
    [case] = find_cases(write_rows(tmp_path / "a.csv", lesioned(folder, 1))).cases
    (examples := Examples()).add(case, detector.preprocessing)
    [[lesion]], anomaly = examples.lesions, detector.measure(examples.store.case(0))["map"][0, 0].detach()
    peak = torch.stack(torch.unravel_index(anomaly.argmax(), anomaly.shape)) / torch.tensor(anomaly.shape)
    assert (peak - lesion.place).abs().max() < 0.1


def test_examples_teach_a_finding_that_no_negative_resembles(tmp_path):
    random, box = np.random.default_rng(0), (slice(12, 20), slice(8, 16))

    def head(chequered):
        values = phantom(random, 32)[0]
        if chequered:
            values[box] = values[box] - 8 + 16 * (np.indices((8, 8)).sum(0) % 2)
        return values

    mask = np.zeros((32, 32), np.uint8)
    mask[box] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    for number in range(4):
        Image.fromarray(head(True)).save(tmp_path / f"{number}.png")
    table = write_rows(tmp_path / "a.csv", [{"image": f"{number}.png", "mask": "mask.png"} for number in range(4)])
    normal, new = [head(False) for _ in range(30)], [head(True) for _ in range(10)]
    fits = (quick_fit(normal, steps=300, abnormal=given) for given in (None, table))
    plain, taught = (np.mean([result.map[box].mean() for result in detector.score(new)]) for detector in fits)
    assert taught > max(0.1, 3 * plain)


def test_a_fit_goes_on_from_a_model(slice_model, slices, tmp_path, capsys):
    write_phantom_task(tmp_path, train=20, test=0, size=32, seed=3)
    inputs = (tmp_path / "train", *sorted((slices / "train").iterdir())[:7])
    assert command("fit", *inputs, "--from", slice_model, "--steps", 4, "--out", tmp_path / "next").exit_code == 0
    detector = Detector.load(tmp_path / "next", "cpu")
    assert (detector.about["bundle"], detector.about["cases"]["calibration"]) == ("brain_mri_2d", 20)
    fresh = quick_fit(tmp_path / "train", "brain_mri_2d", overrides=SMALL)
    went_on, afresh = (
        monai_ood.evaluate(own, slices, tmp_path / "out")["overall"]["pixel_ap"] for own in (detector, fresh)
    )
    assert went_on > max(0.5, afresh)
    with pytest.raises(InputError, match="was in the training set"):
        monai_ood.calibrate(detector, slices / "train")
