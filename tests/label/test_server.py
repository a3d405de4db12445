"""The real server, driven by MONAI Label's own client. The tests share it, so the one that trains comes last."""

import json
import shutil
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from monailabel.client.client import MONAILabelClientException

from monai_ood import Detector
from monai_ood.data.phantoms import FIELD_OF_VIEW, phantom
from tests.support import all_bytes

AS_SLICER_ASKS = {"result_extension": ".nrrd", "result_dtype": "uint8"}


def refusal(call, *arguments, **options):
    with pytest.raises(MONAILabelClientException) as caught:
        call(*arguments, **options)
    assert "Status: 400" in caught.value.msg
    return caught.value.msg


def save_volume(path, values):
    nib.save(nib.Nifti1Image(values, np.diag([*[FIELD_OF_VIEW / len(values)] * 3, 1])), path)
    return str(path)


def test_viewers_can_list_the_model_and_only_this_machine_can(server):
    info = server.client.info()
    assert server.url.startswith("http://127.0.0.1:")
    assert info["models"]["ood"].items() >= {"type": "segmentation", "labels": {"anomaly": 1}, "dimension": 3}.items()
    assert info["datastore"]["total"] == 7


@pytest.mark.parametrize(("side", "stored"), [(1, "RAS"), (-1, "RAS"), (1, "LPS"), (-1, "ASL")])
def test_a_one_sided_lesion_comes_back_on_its_side(side, stored, server, tmp_path):
    head, lesion = phantom(np.random.default_rng(3), 24, 3, (0.3 * side, 0.2, 0.1))
    image = nib.load(save_volume(tmp_path / "ras.nii", np.where(lesion, 200, head).astype(np.uint8)))
    nib.save(image.as_reoriented(_turn_to(stored)), scan := tmp_path / "scan.nii.gz")
    file, answer = server.client.infer("ood", "any", dict(AS_SLICER_ASKS), file=str(scan))

    mask, original = sitk.ReadImage(file), sitk.ReadImage(scan)
    assert file.endswith(".nrrd") and mask.GetPixelID() == sitk.sitkUInt8
    for geometry in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(mask, geometry)() == pytest.approx(getattr(original, geometry)(), abs=1e-4)
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(mask)
    right_mm, truth = -shapes.GetCentroid(1)[0], np.argwhere(lesion)[:, 0].mean() * FIELD_OF_VIEW / 24
    assert right_mm == pytest.approx(truth, abs=12)  # its mirror image lies 55 mm away
    assert answer["findings"][0]["position"][0] == pytest.approx(truth, abs=12)


def _turn_to(axes):
    return nib.orientations.ornt_transform(*map(nib.orientations.axcodes2ornt, ("RAS", axes)))


def test_scores_masks_and_maps_are_those_of_python(server, volume_model):
    expected = Detector.load(volume_model, "cpu").score(server.studies / "lesion_000.nii.gz")
    for asked, values in (
        (AS_SLICER_ASKS | {"map": True}, expected.map),
        ({}, expected.mask.astype(np.uint8)),
        ({"result_extension": ".nrrd", "result_dtype": "uint16"}, expected.mask.astype(np.uint16)),
    ):
        file, answer = server.client.infer("ood", "lesion_000", asked)
        sent = sitk.GetArrayFromImage(sitk.ReadImage(file)).T
        assert sent.dtype == values.dtype and sent.any()
        np.testing.assert_allclose(sent, values, atol=1e-5)
        assert answer["score"] == pytest.approx(expected.score, rel=1e-4)
        assert (answer["p_value"], answer["is_ood"]) == (expected.p_value, expected.is_ood)
    assert server.client.infer("ood", "normal_000", {})[1]["score"] < expected.score


def test_an_image_that_is_open_in_a_viewer_is_scored_through_a_session(server):
    session = server.client.create_session(str(server.studies / "lesion_001.nii.gz"))["session_id"]
    through_session = server.client.infer("ood", "a name in the viewer", {}, session_id=session)[1]
    assert through_session == server.client.infer("ood", "lesion_001", {})[1]
    assert "no study" in refusal(server.client.infer, "ood", "x", {}, session_id=f"../sessions/{session}")


def test_bad_requests_get_their_cause(server, tmp_path):
    blank = save_volume(tmp_path / "blank.nii", np.zeros((24, 24, 24), np.uint8))
    assert "blank" in refusal(server.client.infer, "ood", "x", {}, file=blank)
    assert "broken.nii.gz" in refusal(server.client.infer, "ood", "broken", {})
    assert "no model 'other'" in refusal(server.client.infer, "other", "normal_000", {})
    assert "result_extension" in refusal(server.client.infer, "ood", "normal_000", {"result_extension": "/x.nrrd"})


def test_other_sites_are_refused(server):
    assert server.request("GET", "/info/", headers={"Origin": server.url}).status_code == 200
    for header in ({"Origin": "http://other.example"}, {"Origin": "null"}, {"Host": "other.example"}):
        response = server.request("POST", "/activelearning/most_anomalous", headers=header)
        assert response.status_code == 403 and "access-control-allow-origin" not in response.headers


def test_no_file_outside_the_studies_is_read(server, volumes, tmp_path):
    outside = volumes / "train/000.nii.gz"
    assert "no study" in refusal(server.client.infer, "ood", str(outside), {})
    assert "no study" in refusal(server.client.infer, "ood", "normal_000", {"image": str(outside)})
    (tmp_path / "list.csv").write_text(f"image\n{outside}\n")
    for header, data_file in (("a.nhdr", "a.raw"), ("b.mhd", "b.raw")):
        sitk.WriteImage(sitk.ReadImage(outside), tmp_path / header)
        text = (tmp_path / header).read_text().replace(data_file, str(tmp_path / data_file))
        (tmp_path / header.replace("nhdr", "nrrd").replace("mhd", "mha")).write_text(text)
    ome = f'<?xml version="1.0"?><OME><UUID FileName="{tmp_path}/other.tif"/></OME>'
    tifffile.imwrite(tmp_path / "c.tif", np.eye(8, dtype=np.uint8), description=ome, metadata=None)
    for name in ("list.csv", "a.nrrd", "b.mha", "c.tif"):
        assert "points to other files" in refusal(server.client.infer, "ood", "x", {}, file=str(tmp_path / name))
    assert "points to other files" in refusal(server.client.upload_image, str(tmp_path / "a.nrrd"), "detached")
    sitk.WriteImage(sitk.ReadImage(outside), tmp_path / "whole.mha")
    assert server.client.infer("ood", "x", {}, file=str(tmp_path / "whole.mha"))[1]["p_value"] > 0


def test_no_file_of_the_users_is_written_or_deleted(server, tmp_path):
    scan = server.studies / "normal_001.nii.gz"
    other, before = str(server.studies / "normal_002.nii.gz"), scan.read_bytes()
    assert "plain name" in refusal(server.client.upload_image, other, "../escaped")
    assert "plain name" in refusal(server.client.save_label, "normal_001", other, "..")
    assert "already" in refusal(server.client.upload_image, other, "normal_001")
    assert server.request("DELETE", "/datastore/image?id=normal_001").status_code == 400
    assert server.request("DELETE", "/model/ood").status_code == 404
    with zipfile.ZipFile(archive := tmp_path / "a.zip", "w") as packed:
        packed.write(other, "a.nii.gz")
    files = {"files": ("a.zip", archive.read_bytes())}
    assert server.request("PUT", "/session/?uncompress=true", files=files).status_code == 400
    assert scan.read_bytes() == before


def test_studies_are_scored_once_and_served_most_anomalous_first(server, volume_model):
    assert server.finished("scoring")["status"] == "DONE"  # started by the server itself, in another process
    scores = {name: item["image"]["info"]["ood"] for name, item in server.client.datastore()["objects"].items()}
    assert "broken.nii.gz" in scores.pop("broken")["status"]
    detector = Detector.load(volume_model, "cpu")
    expected = {name: detector.score(server.studies / f"{name}.nii.gz").score for name in scores}
    assert {name: item["score"] for name, item in scores.items()} == pytest.approx(expected, rel=1e-4)

    served = [server.client.next_sample("most_anomalous", {})["id"] for _ in range(7)]
    assert served == [*sorted(expected, key=expected.get, reverse=True), "broken"]
    assert len(server.request("GET", "/scoring/?all=true").json()) == 1
    counts = server.request("POST", "/scoring/ood?run_sync=true").json()
    assert counts.items() >= {"studies": 7, "new": 0, "failed": 1}.items()


def test_masks_are_made_for_several_studies_without_a_gpu(server):
    names = ["lesion_000", "lesion_001"]
    assert server.request("POST", "/batch/infer/ood?run_sync=true", json={"images": names}).status_code == 200
    assert all(nib.load(server.client.download_label(name, "original")).get_fdata().any() for name in names)


def test_training_learns_from_the_marked_studies_and_leaves_the_first_model(server, volume_model, volumes, tmp_path):
    nothing_marked = server.request("POST", "/train/ood?run_sync=true")
    assert nothing_marked.status_code == 400 and "marked as normal" in nothing_marked.text
    empty = save_volume(tmp_path / "empty.nii.gz", np.zeros((24, 24, 24), np.uint8))
    for number, path in enumerate(sorted(volumes.glob("train/*"))[:15]):
        if number % 2:
            server.client.upload_image(str(path), f"new_{number}", {"normal": True})
        else:
            shutil.copy(path, server.studies / f"new_{number}.nii.gz")
            server.client.save_label(f"new_{number}", empty)
    server.request("PUT", "/datastore/image/info?image=lesion_000", data={"info": json.dumps({"normal": True})})
    server.client.save_label("lesion_000", str(volumes / "masks/lesion/000.nii.gz"))
    before = server.client.infer("ood", "lesion_000", {})[1]

    task = server.client.train_start("ood", {"steps": 2, "alpha": 0.2, "bundle_path": str(tmp_path)})
    assert task["request"]["bundle_path"] != str(tmp_path)
    assert (ended := server.finished("train"))["status"] == "DONE", ended["details"]

    stats = server.client.info()["train_stats"]["ood"]
    assert sum(stats["cases"].values()) == 15 and server.studies in Path(stats["model"]).parents
    assert all_bytes(volume_model) == server.model_bytes
    trained, after = Detector.load(stats["model"], "cpu"), server.client.infer("ood", "lesion_000", {})[1]
    assert trained.network.channels == Detector.load(volume_model, "cpu").network.channels
    assert after["score"] == pytest.approx(trained.score(server.studies / "lesion_000.nii.gz").score, rel=1e-4)
    versions = {item["image"]["info"]["ood"]["model_version"] for item in server.client.datastore()["objects"].values()}
    assert versions == {after["model_version"]} != {before["model_version"]}
