"""Cases are read in several threads at once."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tifffile

from monai_ood.data.finding import find_cases
from monai_ood.data.formats.dicom_warnings import quietly
from monai_ood.data.formats.signals import last_files_kept
from monai_ood.errors import InputError
from tests.data import recordings
from tests.data.writers import noise, truncate, write_dicom_series, write_itk, write_nifti, write_picture


def outcome(case, spatial_dims):
    try:
        return case.read(spatial_dims).numpy().tobytes()
    except InputError as error:
        return str(error)


def test_threads_read_what_one_does(tmp_path):
    head = noise(12, 10, 6)
    write_dicom_series(tmp_path / "series", head)
    for name, write in {"a.nii.gz": write_nifti, "a.nrrd": write_itk, "a.tif": tifffile.imwrite}.items():
        write(tmp_path / name, head)
        write(tmp_path / f"cut_{name}", head)
        truncate(tmp_path / f"cut_{name}")
    write_picture(tmp_path / "a.png")
    recordings.write_edf(tmp_path / "a.edf")
    recordings.write_fif(tmp_path / "a.fif")
    np.savetxt(tmp_path / "a.txt", recordings.MICROVOLTS.T[:200])
    jobs = [(case, dims) for dims in (1, 3) for case in find_cases(tmp_path, signals=dims == 1).cases]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda job: outcome(*job), jobs * 4))
    assert together == [outcome(*job) for job in jobs] * 4
    assert sum(isinstance(own, bytes) for own in together) == 8 * 4


def test_pydicom_stays_quiet_until_the_last_reader_is_done():
    before, first, second = list(warnings.filters), quietly(), quietly()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert warnings.filters != before
    second.__exit__(None, None, None)
    assert warnings.filters == before


def test_a_recording_is_parsed_once_for_all_threads(tmp_path):
    opened = []

    @last_files_kept
    def slowly(path):
        threading.Event().wait(0.02)
        opened.append(path)

    paths = [write_picture(tmp_path / name) for name in ("a.png", "b.png")]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(slowly, paths * 4))
    assert sorted(opened) == paths
