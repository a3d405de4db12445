import json

import nibabel as nib
import numpy as np
import pytest
import torch
from monai.networks.nets import UNet

UNET = {"spatial_dims": 3, "in_channels": 1, "out_channels": 2, "channels": [4, 8], "strides": [2]}


def component(name, **arguments):
    return {"_target_": name, **arguments}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """A segmentation bundle in the model zoo's layout. Its noise shows whether anything else drew random numbers."""
    root = tmp_path_factory.mktemp("host")
    (root / "configs").mkdir(), (root / "models").mkdir()
    torch.manual_seed(0)
    torch.save(UNet(**UNET).state_dict(), root / "models/model.pt")
    preprocessing = [
        component("LoadImaged", keys="image", ensure_channel_first=True),
        component("Orientationd", keys="image", axcodes="LPS"),
        component("Spacingd", keys="image", pixdim=[12, 12, 12]),
        component("NormalizeIntensityd", keys="image"),
        component("Lambdad", keys="image", func="$lambda x: x + 0.1 * torch.randn(x.shape)"),
    ]
    postprocessing = [
        component("Activationsd", keys="pred", softmax=True),
        component("SaveImaged", keys="pred", output_dir="@output_dir", resample=False, print_log=False),
    ]
    config = {
        "imports": ["$import glob"],
        "bundle_root": ".",
        "output_dir": "$@bundle_root + '/eval'",
        "dataset_dir": None,
        "datalist": "$sorted(glob.glob(@dataset_dir + '/*.nii.gz'))",
        "device": "cpu",
        "network_def": component("UNet", **UNET),
        "preprocessing": component("Compose", transforms=preprocessing),
        "dataset": component("Dataset", data="$[{'image': i} for i in @datalist]", transform="@preprocessing"),
        "dataloader": component("DataLoader", dataset="@dataset", batch_size=2),
        "inferer": component("SlidingWindowInferer", roi_size=[16, 16, 16]),
        "postprocessing": component("Compose", transforms=postprocessing),
        "handlers": [
            component(
                "CheckpointLoader", load_path="$@bundle_root + '/models/model.pt'", load_dict={"model": "@network_def"}
            )
        ],
        "evaluator": component(
            "SupervisedEvaluator",
            device="@device",
            val_data_loader="@dataloader",
            network="@network_def",
            inferer="@inferer",
            postprocessing="@postprocessing",
            val_handlers="@handlers",
        ),
        "initialize": ["$monai.utils.set_determinism(seed=123)"],
        "run": ["$@evaluator.run()"],
    }
    (root / "configs/inference.json").write_text(json.dumps(config))
    (root / "configs/metadata.json").write_text(json.dumps({"version": "0.1.0"}))
    return root


@pytest.fixture(scope="module")
def scans(volumes, tmp_path_factory):
    """Three heads with a lesion, a very noisy one and a blank one."""
    folder = tmp_path_factory.mktemp("scans")
    for path in volumes.glob("test/lesion/*"):
        nib.save(nib.load(path), folder / f"lesion_{path.name}")
    head = nib.load(volumes / "test/normal/000.nii.gz")
    noisy = np.abs(head.get_fdata() + np.random.default_rng(0).normal(0, 40, head.shape))
    for name, values in (("noisy", noisy), ("blank", np.zeros(head.shape))):
        nib.save(nib.Nifti1Image(values, head.affine), folder / f"{name}.nii.gz")
    return folder
