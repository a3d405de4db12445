"""Starting MONAI Label. Its own launcher listens on every interface."""

import json
import os
import signal
import socket
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

from monai_ood.errors import InputError


def serve(model: Path, studies: Path, host: str, port: int, device: str = "auto", trust_code: bool = False) -> None:
    """Serve until interrupted. Port 0 takes any free one."""
    model, studies = model.resolve(), studies.resolve()
    if studies.is_relative_to(model):
        raise InputError(f"{studies}: it lies in the model's folder, which the server must leave as it is")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that uploads are deleted, as after Ctrl-C
    with socket.create_server((host, port), family=family) as listener, tempfile.TemporaryDirectory() as scratch:
        uploads = Path(scratch).resolve() / ".uploads"
        uploads.mkdir()
        _configure(studies, {"model": str(model), "uploads": str(uploads), "device": device, "trust_code": trust_code})
        # MONAI Label reads `.env` from the working folder, and takes a study's name for a file there if there is one.
        with chdir(scratch):
            from monai_ood.label.server import run

            run(listener)


def _configure(studies: Path, conf: dict[str, Any]) -> None:
    """MONAI Label reads its settings from the environment when it is first imported, and so do its tasks."""
    os.environ.update(
        MONAI_LABEL_APP_DIR=str(Path(__file__).parent),
        MONAI_LABEL_STUDIES=str(studies),
        MONAI_LABEL_APP_CONF=json.dumps(conf),
        MONAI_LABEL_AUTO_UPDATE_SCORING="false",  # it would start a process after every request for a sample
        PYTHONPATH=os.pathsep.join(str(Path(path).resolve()) for path in sys.path),  # no task starts without one
        TMPDIR=conf["uploads"],
    )
    tempfile.tempdir = conf["uploads"]
