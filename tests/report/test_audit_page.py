"""An audit of two sites, from a BIDS folder to the marks that `fit` takes."""

from pathlib import Path

import numpy as np
from PIL import Image

from monai_ood.data.finding import find_cases
from tests.support import GLIMPSE, SMALL, as_options, command, quick_fit, read_rows


def test_each_sites_odd_cases_stand_out_and_the_verdicts_go_to_fit(reader, slices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, participants = np.random.default_rng(0), ["participant_id\tsite"]
    for number, path in enumerate([*sorted(slices.glob("test/lesion/*"))[:3], *sorted(slices.glob("train/*"))]):
        site, values = "north" if number % 4 else "south", np.array(Image.open(path))
        if site == "south":  # its scanner is noisier
            values = np.abs(values + random.normal(0, 8, values.shape)).clip(0, 255).astype(np.uint8)
        Path(f"data/sub-{number:02d}").mkdir(parents=True)
        Image.fromarray(values).save(f"data/sub-{number:02d}/sub-{number:02d}_T1w.png")
        participants.append(f"sub-{number:02d}\t{site}")
    Path("data/participants.tsv").write_text("\n".join(participants))
    Path("data/broken.png").touch()
    small = as_options(SMALL | GLIMPSE | {"loss#local#darker": 0.5})
    done = command("audit", "data", "--bundle", "brain_mri_2d", "--out", "out", "--steps", 900, *small)

    review, kept, scores = (read_rows(f"out/{name}.csv") for name in ("audit", "without_suspects", "scores"))
    suspects, odd = [row["subject"] for row in review if row["suspect"] == "true"], {"sub-00", "sub-01", "sub-02"}
    assert odd == set(suspects[:3]) and len(suspects) < 10 and kept == review[len(suspects) :]
    assert done.exit_code == 1 and len(scores) == 64 and "the file is empty" in scores[-1]["status"]

    reader.visit(tmp_path / "out/report.html")
    assert reader.text("h1") == f"{len(suspects)} of 63 cases stand out" and reader.text("#review .why").endswith(".")
    firsts = zip(reader.column("cases", "Rank in group"), reader.column("cases", "Group"), strict=True)
    assert sorted(group for rank, group in firsts if rank == "1") == ["north", "south"]
    reader.press(*("a" if subject in odd else "n" for subject in suspects))
    cases = find_cases(marks := reader.saved_marks()).cases
    assert {case.subject for case in cases if case.columns["kind"] != "normal"} == odd and len(cases) == 63
    assert quick_fit(marks).calibration.groups == ["north"]
    assert sum(quick_fit("out/without_suspects.csv").about["cases"].values()) >= len(kept)
