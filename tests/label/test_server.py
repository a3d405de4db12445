"""The real server, driven by MONAI Label's own client. The tests share it, so the one that trains comes last."""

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
from tests.data.writers import write_dicom_series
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
    inside, mirrored = (np.argwhere(own) * FIELD_OF_VIEW / 24 * [-1, -1, 1] for own in (lesion, lesion[::-1]))
    covered = [np.mean([mask[mask.TransformPhysicalPointToIndex(at)] for at in own]) for own in (inside, mirrored)]
    assert covered[0] > 0.9 and covered[1] < 0.5
    assert side * (answer["findings"][0]["position"][0] - FIELD_OF_VIEW * 23 / 48) > 10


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
    assert "plain name" in refusal(server.client.save_label, "normal_001", other, "..")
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


def test_slicer_uploads_runs_and_submits_under_its_own_name_for_a_volume(server, volumes):
    """The plugin never reads the ID that an upload is given."""
    node, stored = "5: t1_mprage", []
    for number in (0, 1):
        scan, outline = (volumes / f"{kind}/lesion/00{number}.nii.gz" for kind in ("test", "masks"))
        stored.append(server.client.upload_image(str(scan), node)["image"])
        answers = [server.client.infer("ood", name, dict(AS_SLICER_ASKS))[1] for name in (node, f"lesion_00{number}")]
        assert answers[0]["score"] == answers[1]["score"]
        server.client.save_label(node, str(outline), params={"label_info": [{"name": "anomaly", "idx": 1}]})
    assert stored == ["5_ t1_mprage", "5_ t1_mprage (2)"]
    for number, name in enumerate(stored):
        for folder, kind in (("", "test"), ("labels/final", "masks")):
            kept = server.studies / folder / f"{name}.nii.gz"
            assert kept.read_bytes() == (volumes / f"{kind}/lesion/00{number}.nii.gz").read_bytes()


def test_a_dicom_series_in_a_subfolder_is_served_as_one_file(server, volumes, tmp_path):
    head = nib.load(volumes / "test/lesion/002.nii.gz")
    write_dicom_series(server.studies / "site 1/series", np.asarray(head.dataobj).astype(np.uint16), head.affine)
    sample = server.client.next_sample("most_anomalous", {})
    assert (sample["id"], sample["name"]) == ("site 1/series", "site 1_series.nrrd")
    assert server.request("GET", "/datastore/image?image=site+1%2Fseries").content == Path(sample["path"]).read_bytes()
    file, answer = server.client.infer("ood", sample["id"], dict(AS_SLICER_ASKS))
    assert answer["score"] == pytest.approx(server.client.infer("ood", "lesion_002", {})[1]["score"], rel=1e-4)
    assert answer["score"] == pytest.approx(sample["ood"]["score"], rel=1e-4)
    assert sitk.ReadImage(file).IsSameImageGeometryAs(sitk.ReadImage(sample["path"]))
    server.client.save_label(sample["id"], file)
    assert "final" in server.client.datastore()["objects"]["site 1/series"]["labels"]


@pytest.mark.parametrize("trainer", ["ood", None])
def test_a_training_that_cannot_succeed_does_not_start(trainer, server):
    assert "24 normal subjects" in refusal(server.client.train_start, trainer, {})
    assert server.request("GET", "/train/").status_code == 404


def test_slicer_is_told_how_a_training_ended_and_the_first_model_is_left(server, volume_model, tmp_path):
    empty, random = save_volume(tmp_path / "empty.nii.gz", np.zeros((24, 24, 24), np.uint8)), np.random.default_rng(9)
    for number in range(15):
        path = save_volume(tmp_path / "new.nii.gz", phantom(random, 24, 3)[0])
        server.client.upload_image(path, f"new_{number}", {"normal": True} if number % 2 else None)
        if not number % 2:
            server.client.save_label(f"new_{number}", empty)
    assert "steps must be" in refusal(server.client.train_start, "ood", {"steps": "many", "alpha": 0.2})

    task = server.client.train_start("ood", {"steps": 2, "alpha": 0.2, "bundle_path": str(tmp_path)})
    assert task["request"]["bundle_path"] != str(tmp_path) and server.client.info()["train_stats"]["ood"]["epoch"] < 100
    assert (ended := server.finished("train"))["status"] == "DONE", ended["details"]

    info = server.client.info()
    stats = info["train_stats"]["ood"]
    assert "held-out cases" in info["name"] and stats["replaced"] == (Path(stats["model"]) != volume_model)
    assert all_bytes(volume_model) == server.model_bytes
    versions = {item["image"]["info"]["ood"]["model_version"] for item in server.client.datastore()["objects"].values()}
    assert versions == {stats["model_version"]}
