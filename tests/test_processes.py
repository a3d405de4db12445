"""Fitting and scoring under torchrun, with two CPU processes on loopback."""

import json
import os
import shutil
import socket

import numpy as np
import pytest
import tifffile
import torch

import monai_ood
from monai_ood import Detector, InputError
from tests.data.writers import write_dicom
from tests.eeg.signals import background, with_burst, write_edf
from tests.support import GLIMPSE, ROOT, SMALL, as_options, python, quick_fit, read_rows

OVERLAY = ROOT / "configs/multi_gpu.yaml"
PROCESSES = {"_target_": "monai_ood.engines.Processes"}
PROGRAM = f"""
import os, sys, torch, monai_ood
from monai_ood.api import build_trainer
from monai_ood.engines import Processes
from ignite.engine import Events

data, work = sys.argv[1:]
rank = os.environ["RANK"]
overrides = {SMALL | GLIMPSE | {"processes": PROCESSES, "train#handlers#3#interval": 0}}

def fit(name, stop=None):
    values = dict(dataset_dir=data, output_dir=f"{{work}}/{{name}}", steps=12, cache_dir=f"{{work}}/cache")
    trainer = build_trainer("brain_mri_2d", "incp", None, values, overrides)
    if stop:
        trainer.add_event_handler(Events.ITERATION_COMPLETED(once=stop), lambda: 1 / 0)
    try:
        trainer.run()
    except ZeroDivisionError:
        return
    kept = dict(weights=[p.data for p in trainer.network.parameters()], loss=trainer.state.output["loss"])
    torch.save(kept, f"{{work}}/{{name}}{{rank}}.pt")

fit("unbroken")
fit("resumed", stop=5)
fit("resumed")
monai_ood.score(f"{{work}}/eeg", f"{{work}}/recordings", f"{{work}}/events", processes=Processes(), sampling_rate=100)
"""


def torchrun(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    loopback = ["--master_addr", "127.0.0.1", "--local_addr", "127.0.0.1", "--master_port", port]
    launch = ["-m", "torch.distributed.run", "--nnodes", 1, "--nproc_per_node", 2, *loopback]
    return python(*launch, *arguments, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, timeout=240)


def run_bundle(config, *arguments):
    configs = str([str(config), str(OVERLAY)])
    return torchrun("-m", "monai.bundle", "run", "--config_file", configs, "--device", "cpu", *arguments)


def test_the_overlay_fits_one_model(slices, tmp_path):
    config = ROOT / "bundles/brain_mri_2d/configs/train.yaml"
    quickly = ["--minutes", 0.02, *as_options(GLIMPSE, "--")]
    done = run_bundle(config, "--dataset_dir", slices / "train", "--output_dir", tmp_path, *quickly)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Smallest p-value") == 1 and len(list(tmp_path.glob("logs/*"))) == 1
    assert Detector.load(tmp_path).about["training"]["processes"] == 2


def test_every_case_is_scored_once_with_the_scores_of_one_process(slice_model, slices, tmp_path):
    task = shutil.copytree(slices, tmp_path / "task", ignore=shutil.ignore_patterns("*.csv"))
    (task / "test/normal/001.png").write_bytes(b"broken")
    write_dicom(task / "test/normal/extra.dcm", np.random.default_rng(0).integers(0, 200, (32, 32), np.uint16))
    alone = monai_ood.evaluate(slice_model, task, tmp_path / "one", maps=True)
    folders = ["--bundle_root", slice_model, "--dataset_dir", task, "--output_dir", tmp_path / "two"]
    done = run_bundle(slice_model / "configs/evaluate.json", *folders, "--maps", "true")
    assert done.returncode != 0 and "1 of the cases failed" in done.stderr

    one, two = (read_rows(tmp_path / name / "scores.csv") for name in ("one", "two"))
    assert len(two) == 17 and (tmp_path / "two/report.html").exists()
    for first, second in zip(one, two, strict=True):
        assert all(first[name] == second[name] for name in ("path", "status", "p_value", "is_ood", "map"))
        if first["status"] == "ok":
            assert float(second["score"]) == pytest.approx(float(first["score"]), abs=1e-3)
            maps = [tifffile.imread(tmp_path / name / first["map"]) for name in ("one", "two")]
            np.testing.assert_allclose(*maps, atol=1e-4)
    together = json.loads((tmp_path / "two/metrics.json").read_text())
    assert together["overall"]["pixel_ap"] == pytest.approx(alone["overall"]["pixel_ap"], abs=1e-3)


def test_processes_share_their_gradients_resume_exactly_and_score_recordings(slices, tmp_path):
    (tmp_path / "recordings").mkdir()
    quick_fit(write_edf(tmp_path / "rest.edf", background(120, 0)), "eeg", 30, out=tmp_path / "eeg")
    for seed in (1, 2, 3):
        np.save(tmp_path / f"recordings/{seed}.npy", with_burst(background(30, seed), 10, 8))
    (tmp_path / "program.py").write_text(PROGRAM)
    done = torchrun(tmp_path / "program.py", slices / "train", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Resuming after step 5" in done.stdout

    first, *others = (torch.load(tmp_path / f"{name}{rank}.pt") for name in ("unbroken", "resumed") for rank in "01")
    assert all(all(map(torch.equal, first["weights"], other["weights"], strict=True)) for other in others)
    assert first["loss"] != others[0]["loss"]  # each had a batch of its own

    monai_ood.score(tmp_path / "eeg", tmp_path / "recordings", tmp_path / "alone", sampling_rate=100)
    assert (tmp_path / "events/events.csv").read_text() == (tmp_path / "alone/events.csv").read_text()
    assert len(list(tmp_path.glob("events/timelines/*.csv"))) == 3


def test_the_overlay_without_torchrun_is_an_error(slices):
    with pytest.raises(InputError, match="needs torchrun"):
        quick_fit(slices / "train", overrides={"processes": PROCESSES})
