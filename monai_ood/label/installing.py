"""Installing and importing MONAI Label without the parts that a folder of studies does not need.

Its own requirements would downgrade NumPy and bring in ITK and a CUDA build of torch.
"""

import shutil
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from monai_ood.errors import InputError

_VERSION = "0.8.5"  # exactly: the app overrides private methods

# What its app imports for remote datastores and DICOM SEG. One of these cannot be imported beside pydicom 3 at all.
_UNUSED = {
    "dicomweb_client": ["DICOMwebClient"],
    "dicomweb_client.ext.gcp.session_utils": ["create_session_from_gcp_credentials"],
    "dicomweb_client.session_utils": ["create_session_from_user_pass"],
    "monailabel.datastore.dicom": ["DICOMwebClientX", "DICOMWebDatastore"],
    "monailabel.datastore.dsa": ["DSADatastore"],
    "monailabel.datastore.utils.convert": ["binary_to_image", "nifti_to_dicom_seg"],
}


class _Absent:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise InputError("this server has no DICOMweb, DICOM SEG or scribbles")


def stand_in_for_unused_modules() -> None:
    for name, members in _UNUSED.items():
        module = ModuleType(name)
        vars(module).update(dict.fromkeys(members, _Absent))
        sys.modules.setdefault(name, module)


def install() -> None:
    """Into the running Python's environment. MONAI Label comes last, so that its presence means a whole install."""
    requirements = str(Path(__file__).with_name("requirements.txt"))
    for arguments in (["--requirement", requirements], ["--no-deps", f"monailabel=={_VERSION}"]):
        if subprocess.run([*_installer(), "--quiet", *arguments]).returncode:
            raise InputError("MONAI Label was not installed; the installer's message is above")


def require_install() -> None:
    if not find_spec("monailabel") or version("monailabel") != _VERSION:
        raise InputError(f"MONAI Label {_VERSION} is not installed here. Get it with: monai-ood install-label")


def _installer() -> list[str]:
    if not find_spec("pip") and (uv := shutil.which("uv")):  # uv makes environments without pip
        return [uv, "pip", "install", "--python", sys.executable]
    return [sys.executable, "-m", "pip", "install"]
