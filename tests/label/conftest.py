"""One real server on loopback, started as a user starts it."""

import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from tests.support import all_bytes

pytest.importorskip("monailabel", reason="run monai-ood install-label first, as make test does")


@dataclass
class Server:
    url: str
    studies: Path
    model_bytes: dict
    client: Any

    def request(self, method, path, **options):
        import requests

        with requests.Session() as session:
            session.trust_env = False  # no proxy
            return session.request(method, self.url + path, timeout=120, **options)

    def finished(self, task):
        """The last task of this kind, once it has ended."""
        return wait_for(lambda: self.request("GET", f"/{task}/").json(), lambda last: "end_ts" in last)


def wait_for(look, accept, seconds=300):
    deadline = time.monotonic() + seconds
    while not accept(seen := look()):
        assert time.monotonic() < deadline, seen
        time.sleep(0.25)
    return seen


@pytest.fixture(scope="module")
def server(volume_model, volumes, tmp_path_factory):
    from monailabel.client import MONAILabelClient

    root = tmp_path_factory.mktemp("label")
    studies, temporary, log = root / "studies", root / "tmp", root / "log"
    studies.mkdir(), temporary.mkdir()
    for path in volumes.glob("test/*/*"):
        shutil.copy(path, studies / f"{path.parent.name}_{path.name}")
    (studies / "broken.nii.gz").touch()
    (studies / "._broken.nii.gz").touch()
    (root / "normal_000").touch()  # in the working folder, under the name of a study
    arguments = [sys.executable, "-m", "monai_ood", "label", volume_model, "--studies", "studies", "--port", "0"]
    with log.open("w") as output, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(temporary))
        patch.delenv("PYTHONPATH", raising=False)
        process = subprocess.Popen([*arguments, "--device", "cpu"], cwd=root, stdout=output, stderr=output)
    try:
        said = wait_for(log.read_text, lambda text: "Ctrl-C" in text or process.poll() is not None)
        url = re.search(r"http://\S+", said)
        assert url, said
        yield Server(url[0], studies, all_bytes(volume_model), MONAILabelClient(url[0], str(root)))
    finally:
        process.terminate()
        code = process.wait(60)
    assert code == 0 and "Traceback" not in log.read_text(), log.read_text()
    assert not list(temporary.glob("*/.uploads")), "uploads outlived the server"
