"""One signal, as programs and spreadsheets save it."""

import numpy as np
import pytest

from monai_ood.data.finding import find_cases
from tests.data.helpers import failure, read_one
from tests.data.recordings import MICROVOLTS

VALUES, NAMES = MICROVOLTS[:, :150], ["C3", "C4", "O1"]


def table(row, header="", values=VALUES):
    """`row` is formatted with a sample's values, its number `n` and its time `t`."""
    return header + "".join(row.format(*sample, n=n, t=n / 100, ms=10 * n) + "\n" for n, sample in enumerate(values.T))


def with_commas(text):
    return text.replace(".", ",")


def saved(folder, text, name="a.txt"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder


OPENBCI = "%OpenBCI Raw EEG Data\n%Sample Rate = 100 Hz\nSample Index, {}, Accel Channel 0, Timestamp (Formatted)\n"
EXG = [f"EXG Channel {n}" for n in range(3)]
FORMS = {
    "NumPy's header": (table("{} {} {}", "# C3 C4 O1\n"), NAMES, None),
    "a remark of three words": (table("{} {} {}", "# saved on Monday\n"), None, None),
    "twelve lines above": (table("{},{},{}", "Patient 7, male\nGain: 24\n" * 6 + "C3,C4,O1\n"), NAMES, None),
    "a rate in words": (table("{},{},{}", "Sampling rate (Hz),100,\n,,\nC3,C4,O1\n"), NAMES, 100),
    "seconds": (table("{t}\t{}\t{}\t{}", "Time\tC3\tC4\tO1\n"), NAMES, 100),
    "milliseconds": (table("{ms},{},{},{}", "time,C3,C4,O1\n"), NAMES, 100),
    "times without a name": (table("{t} {} {} {}"), None, 100),
    "a clock": (table("{},{},{},2020-01-01 10:00:{t:06.3f}", "C3,C4,O1,Stamp\n"), NAMES, 100),
    "pandas' index": (table("{n},{},{},{}", ",C3,C4,O1\n"), NAMES, None),
    "pandas' numbers": (table("{n},{},{},{}", ",0,1,2\n"), None, None),
    "R's row names": (table('"{n}" {} {} {}', '"C3" "C4" "O1"\n'), NAMES, None),
    "labels": (table("{},{},{},rest", "C3,C4,O1,state\n"), NAMES, None),
    "a last comma": (table("{},{},{},", "C3,C4,O1\n") + ",,,\n", NAMES, None),
    "decimal commas": (with_commas(table("{t};{};{};{}", "Zeit;C3;C4;O1\n")), NAMES, 100),
    "decimal commas and spaces": (with_commas(table("{:8} {:8} {:8}")), None, None),
    "quoted decimal commas": (with_commas(table('"{}","{}","{}"', "C3,C4,O1\n")), NAMES, None),
    "units in the names": (table("{},{},{}", "C3 (mV),C4 [mV],O1_mV\n", VALUES / 1000), NAMES, None),
    "a line of units": (table("{t};{};{};{}", "t;C3;C4;O1\ns;V;V;V\n", VALUES / 1e6), NAMES, 100),
    "OpenBCI": (table("{n}.0, {}, {}, {}, 0.98, 2020-01-01 10:00:00.000", OPENBCI.format(", ".join(EXG))), EXG, 100),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_signal(tmp_path, form):
    text, names, rate = FORMS[form]
    signal = read_one(saved(tmp_path, text), 1)
    np.testing.assert_allclose(signal.numpy(), VALUES, atol=1e-4)
    assert (signal.meta["channel_names"], signal.meta["sampling_rate"]) == (names, rate)


@pytest.mark.parametrize("header", ["", "C3\n"])
def test_one_column_with_decimal_commas(tmp_path, header):
    signal = read_one(saved(tmp_path, with_commas(table("{:.2f}", header))), 1)
    np.testing.assert_allclose(signal.numpy(), VALUES[:1], atol=1e-4)


@pytest.mark.parametrize(("header", "values"), [("", VALUES[:2]), ("", 512 + VALUES), ("C3,C4\n", abs(VALUES[:2]))])
def test_whole_numbers_between_commas_are_columns(tmp_path, header, values):
    whole = values.astype(int)
    assert np.array_equal(read_one(saved(tmp_path, table(",".join(["{}"] * len(whole)), header, whole)), 1), whole)


def test_a_line_for_each_channel(tmp_path):
    np.savetxt(tmp_path / "a.csv", MICROVOLTS, "%.2f", ",")
    np.testing.assert_allclose(read_one(tmp_path, 1).numpy(), MICROVOLTS, atol=1e-4)


def with_line(number, line, row="{},{},{}", header="C3,C4,O1\n"):
    lines = table(row, header).splitlines(keepends=True)
    return "".join([*lines[: number - 1], line, *lines[number:]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_line(140, "#N/A,#N/A,#N/A\n"), "line 140 has '#N/A'"),
        (with_line(2, "#N/A,#N/A,#N/A\n"), "line 2 has '#N/A'"),
        (with_line(5, "#DIV/0!\n", "{}", ""), "line 5 has '#DIV/0!'"),
        (with_line(2, "1.5,oops,2\n"), "line 2 has 'oops'"),
        (with_line(9, ",,\n"), "line 9 has no values"),
        (with_line(9, "1,,2\n"), "line 9 has an empty cell"),
        (with_line(9, "1,2,3,4\n"), "from 3 to 4 in line 9"),
        (with_line(50, "", "{t},{},{},{}", "time,C3,C4,O1\n"), "jumps from 0.47 to 0.49 in line 50"),
        (table("{} {} {}", "C3 C4\n"), "3 columns, which do not match the names"),
        (with_commas(table("{:.1f}", values=1 + abs(VALUES))), "commas are ambiguous"),
        (table("{:,.0f};{:,.0f}", values=50 * VALUES), "thousands separators"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_fault_or_an_ambiguity_is_named(tmp_path, text, cause):
    assert cause in failure(saved(tmp_path, text), 1)


@pytest.mark.parametrize("name", ["notes_patient7.txt", "a.csv", "a.TSV"])
def test_a_recording_is_told_by_its_content(tmp_path, name):
    saved(tmp_path, table("{}\t{}\t{}", "C3\tC4\tO1\n"), name)
    saved(tmp_path, f"image,subject\n{name},1\n", "list.csv")
    for inputs in (tmp_path, tmp_path / name, tmp_path / "list.csv"):
        assert [case.name for case in find_cases(inputs, signals=True).cases] == [str(tmp_path / name)]
