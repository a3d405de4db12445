from pathlib import Path

import monai.bundle
import nibabel as nib
import numpy as np
import pytest
import torch
from ignite.engine import Engine
from monai.data import DataLoader, Dataset
from monai.transforms import Compose, LoadImaged
from monai.utils import set_determinism

from monai_ood import Detector, InputError
from monai_ood.guard import Guard, OODGuardd, OODGuardHandler
from tests.support import all_bytes, quick_fit, read_rows, write_rows


@pytest.fixture(scope="module")
def detector(volume_model):
    return Detector.load(volume_model, "cpu")


def run_host(host, scans, out, *overlays, **settings):
    configs = [str(path) for path in (host / "configs/inference.json", *overlays)]
    try:
        monai.bundle.run(
            config_file=configs, bundle_root=str(host), dataset_dir=str(scans), output_dir=str(out), **settings
        )
    finally:
        set_determinism(None)


def guarded(handler, batches):
    engine = Engine(lambda engine, batch: None)
    handler.attach(engine)
    return engine.run(batches).ood


def test_the_overlay_adds_p_values_and_changes_nothing_else(host, scans, volume_model, detector, tmp_path):
    run_host(host, scans, tmp_path / "plain")
    run_host(host, scans, tmp_path / "guarded", volume_model / "configs/guard.yaml", ood_model=str(volume_model))
    plain, with_guard = all_bytes(tmp_path / "plain"), all_bytes(tmp_path / "guarded")
    del with_guard[Path("ood_scores.csv")]
    assert with_guard == plain and len(plain) == 5

    blank, *lesions, noisy = read_rows(tmp_path / "guarded/ood_scores.csv")
    assert blank["is_ood"] == noisy["is_ood"] == "true" and "it is blank" in blank["status"]
    results = detector.score([row["path"] for row in lesions])
    assert [float(row["p_value"]) for row in lesions] == [result.p_whole for result in results]
    only_local = [result.is_ood and row["is_ood"] == "false" for row, result in zip(lesions, results, strict=True)]
    assert any(only_local), "a lesion is a valid input to a segmenter"


def test_the_overlay_without_a_model_stops_the_run(host, scans, volume_model, tmp_path):
    with pytest.raises(RuntimeError) as caught:
        run_host(host, scans, tmp_path, volume_model / "configs/guard.yaml")
    assert not all_bytes(tmp_path)
    cause = caught.value
    while cause.__cause__:
        cause = cause.__cause__
    assert "set --ood_model" in str(cause)


@pytest.mark.parametrize("order", [1, -1], ids=["before loading", "after loading"])
def test_the_transform_adds_a_verdict_that_collates(order, scans, detector):
    files, load = [scans / "lesion_000.nii.gz", scans / "blank.nii.gz"], LoadImaged("image")
    transform = Compose([OODGuardd("image", detector), load][::order])
    (batch,) = DataLoader(Dataset([{"image": file} for file in files], transform), batch_size=2)
    assert batch["image_ood"]["p_value"].tolist() == [detector.score(files[0]).p_whole, 0]
    assert batch["image_ood"]["is_ood"][1] and "blank" in batch["image_ood"]["status"][1]
    assert batch["image"][0].equal(load({"image": files[0]})["image"])


def test_a_method_with_one_p_value_uses_it_also_on_plain_tensors(slices, tmp_path):
    detector, images = quick_fit(slices / "train", method="vae"), torch.rand(3, 1, 32, 32)
    verdicts = guarded(OODGuardHandler(detector, tmp_path / "a.csv", key=0, alpha=0.1), [(images, None)])
    results = detector.score(list(images))
    assert results[0].p_whole is None
    assert [verdict[1:] for verdict in verdicts] == [(result.p_value, result.p_value <= 0.1) for result in results]
    assert [row["path"] for row in read_rows(tmp_path / "a.csv")] == ["input 1", "input 2", "input 3"]


def test_several_files_or_a_4d_file_are_the_channels_of_one_input(volumes, tmp_path):
    heads = sorted(volumes.glob("train/*"))[:16]
    rows = [{"image": head, "image_2": other} for head, other in zip(heads, heads[::-1], strict=True)]
    detector = quick_fit(write_rows(tmp_path / "a.csv", rows), "brain_mri_3d", 2, {"batch_size": 2}, alpha=0.2)
    expected = detector.score(write_rows(tmp_path / "b.csv", rows[:1])).p_whole
    pair = [nib.load(path) for path in rows[0].values()]
    nib.save(nib.Nifti1Image(np.stack([i.get_fdata() for i in pair], -1), pair[0].affine), tmp_path / "4d.nii")
    data = Dataset([{"image": list(rows[0].values())}, {"image": tmp_path / "4d.nii"}], LoadImaged("image"))
    for item in range(2):
        loader = DataLoader(data, sampler=[item])
        assert guarded(OODGuardHandler(detector), loader)[0][:2] == ("ok", expected)


def test_each_process_of_a_distributed_run_has_its_own_table(detector, tmp_path, monkeypatch):
    monkeypatch.setattr("ignite.distributed.get_world_size", lambda: 2)
    guarded(OODGuardHandler(detector, tmp_path / "ood.csv", key=None), [torch.zeros(1, 1, 8, 8, 8)])
    assert [path.name for path in tmp_path.iterdir()] == ["ood.rank0.csv"]


def test_a_wrong_setting_is_refused(detector, tmp_path):
    with pytest.raises(InputError, match="alpha 0.001 takes"):
        Guard(detector, alpha=0.001)
    with pytest.raises(InputError, match="no 'image' in the batch; it has 'img'"):
        guarded(OODGuardHandler(detector), [{"img": torch.rand(1, 1, 8, 8, 8)}])
    with pytest.raises(InputError, match="would be overwritten"):
        guarded(OODGuardHandler(detector, write_rows(tmp_path / "mine.csv", [{"dice": 1}])), [{}])
