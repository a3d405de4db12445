"""One recording, as EEG systems write it."""

import edfio
import mne
import numpy as np
import scipy.io

from tests.eeg.signals import NAMES, RATE, background

MICROVOLTS = background(30, 0).round(2)


def write_edf(path, values=MICROVOLTS, names=NAMES, unit="uV", annotations=None):
    file, signal = (edfio.Bdf, edfio.BdfSignal) if path.suffix == ".bdf" else (edfio.Edf, edfio.EdfSignal)
    signals = [signal(row, RATE, label=name, physical_dimension=unit) for row, name in zip(values, names, strict=True)]
    file(signals, annotations=annotations).write(path)
    return path


def overwrite(path, at, content):
    stored = path.read_bytes()
    path.write_bytes(stored[:at] + content + stored[at + len(content) :])
    return path


def write_with_gap(path, values=MICROVOLTS):
    """Its second half begins 60 s late."""
    content = write_edf(path, values, annotations=[]).read_bytes().replace(b"DF+C", b"DF+D")
    for second in range(15, 30):
        content = content.replace(b"+%d\x14\x14" % second, b"+%d\x14\x14" % (second + 60))
    path.write_bytes(content)
    return path


def write_hypnogram(path):
    edfio.Edf([], annotations=[edfio.EdfAnnotation(0, 30, "Sleep stage W")]).write(path)


def write_brainvision(path, markers=""):
    (10 * MICROVOLTS.T).astype("<f4").tofile(path.with_suffix(".eeg"))
    common = f"[Common Infos]\nCodepage=UTF-8\nDataFile={path.stem}.eeg\n"
    marks = f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\nMk1=New Segment,,1,1,0\n"
    path.with_suffix(".vmrk").write_text(marks + markers)
    path.write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile={path.stem}.vmrk\nDataFormat=BINARY\n"
        "DataOrientation=MULTIPLEXED\nNumberOfChannels=3\nSamplingInterval=10000\n[Binary Infos]\n"
        "BinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\n"
        + "".join(f"Ch{n}={c},,0.1,µV\n" for n, c in enumerate(NAMES, 1)),
        encoding="utf-8",
    )
    return path


def write_eeglab(path, apart=False):
    if apart:
        MICROVOLTS.T.astype("<f4").tofile(path.with_suffix(".fdt"))
    fields = {"nbchan": 3, "pnts": 3000, "trials": 1, "srate": float(RATE), "xmin": 0.0, "xmax": 29.99, "event": []}
    fields |= {
        "data": f"{path.stem}.fdt" if apart else MICROVOLTS,
        "chanlocs": np.rec.fromarrays([NAMES], names="labels"),
    }
    scipy.io.savemat(path, {"EEG": fields}, appendmat=False)
    return path


def write_fif(path):
    info = mne.create_info([*NAMES, "STI 014", "MEG 0111"], RATE, ["eeg"] * 3 + ["stim", "mag"])
    raw = mne.io.RawArray(1e-6 * np.vstack([MICROVOLTS, MICROVOLTS[:2]]), info, verbose="error")
    raw.save(path, verbose="error")
    return path
