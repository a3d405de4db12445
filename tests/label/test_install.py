import subprocess
import sys

import pytest

from monai_ood import InputError
from tests.support import command


def test_without_monai_label_the_command_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "monailabel", None)
    with pytest.raises(InputError, match="monai-ood install-label"):
        command("label", tmp_path, "--studies", tmp_path)


def test_monai_label_is_installed_last_and_without_its_own_requirements(monkeypatch):
    calls, codes = [], iter([1, 0, 0])

    def installer(arguments):
        calls.append(arguments)
        return subprocess.CompletedProcess(arguments, next(codes))

    monkeypatch.setattr(subprocess, "run", installer)
    with pytest.raises(InputError, match="not installed"):
        command("install-label")
    assert command("install-label").exit_code == 0
    assert ["--no-deps" in call for call in calls] == [False, False, True]
