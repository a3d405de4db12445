"""The parts work alone, with MONAI's data sets, transforms, networks and trainers."""

import json

import numpy as np
import pytest
import torch
from monai import transforms as mt
from monai.data import CacheDataset, DataLoader, Dataset
from monai.engines import SupervisedTrainer
from monai.networks.nets import AutoEncoder
from PIL import Image
from torch.utils.data import SubsetRandomSampler, TensorDataset

import monai_ood
from monai_ood import Detector, InputError
from monai_ood.api import build_trainer
from monai_ood.data.case import Case
from monai_ood.data.finding import find_cases
from monai_ood.data.reading import read_case
from monai_ood.handlers import Calibrator
from monai_ood.losses import BigeminalLoss, ELBOLoss, INCPLoss, LossInferer
from monai_ood.networks import VAE
from monai_ood.parts import build, describe
from monai_ood.transforms import Composed, LocalCorruption
from tests.contract import check_contract
from tests.support import quick_fit

LOADING = [mt.LoadImaged("image"), mt.EnsureChannelFirstd("image")]
PREPARING = [*LOADING, mt.ScaleIntensityRanged("image", 0, 255, 0, 1), mt.Resized("image", (24, 32))]


def records(folder):
    return [{"image": str(path), "subject": f"S{index // 2}"} for index, path in enumerate(sorted(folder.iterdir()))]


def small_vae():
    torch.manual_seed(0)
    return VAE(2, 1, (12, 16), vector_size=8, spatial_channels=2)


def test_dictionaries_datasets_and_loaders_give_the_model_that_files_give(slices):
    data, new = records(slices / "train"), slices / "test/lesion/000.png"
    loaded = Dataset(data, mt.Compose(LOADING))
    detectors = [
        quick_fit(given) for given in (data, Dataset(data), loaded, DataLoader(loaded, batch_size=7, shuffle=True))
    ]
    assert len({detector.score(new).score for detector in detectors}) == 1
    assert all(detector.seen.has_name(Case("", subject="S3")) for detector in detectors)


def test_a_loaders_sampler_is_obeyed():
    images = TensorDataset(torch.rand(9, 1, 8, 8), torch.arange(9))
    cases = find_cases(torch.utils.data.DataLoader(images, 2, sampler=SubsetRandomSampler([1, 4, 5]))).cases
    assert {read_case(case, 2).sum().item() for case in cases} == {images[i][0].sum().item() for i in (1, 4, 5)}


def test_a_cache_is_not_used_for_images_that_transforms_have_made(slices, tmp_path, capsys):
    for _ in range(2):
        quick_fit(Dataset(records(slices / "train"), mt.Compose(LOADING)), cache_dir=tmp_path)
    assert "from the cache" not in capsys.readouterr().out


@pytest.mark.parametrize("bundle", ["natural_image", "brain_mri_2d"])
def test_a_compose_is_saved_as_data(bundle, slices, tmp_path):
    detector = quick_fit(slices / "train", bundle, 30, preprocessing=mt.Compose(PREPARING), out=tmp_path / "model")
    check_contract(detector, slices / "test", tmp_path)
    steps = json.loads((tmp_path / "model/recipe.json").read_text())["preprocessing"]["steps"]
    assert [step["_target_"].rpartition(".")[2] for step in steps] == ["ScaleIntensityRanged", "Resized"]


def test_a_compose_gives_what_monai_gives_and_its_map_lies_on_the_file(volumes, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (40, 30), np.uint8)).save(tmp_path / "wide.png")
    in_space = [mt.Orientationd("image", "LPI"), mt.Spacingd("image", 6.0), mt.CropForegroundd("image", "image")]
    for path, dims, steps in (
        (tmp_path / "wide.png", 2, [*LOADING, mt.Flipd("image", 0), mt.SpatialPadd("image", (48, 48))]),
        (volumes / "train/000.nii.gz", 3, [*LOADING, *in_space, mt.ResizeWithPadOrCropd("image", (40, 40, 40))]),
    ):
        preprocessing = build(json.loads(json.dumps(describe(Composed.of(mt.Compose(steps), dims)))))
        preprocessing.fit([image := preprocessing.read(find_cases(path).cases[0])])
        prepared = preprocessing(image)
        torch.testing.assert_close(prepared.items[0], mt.Compose(steps)({"image": path})["image"].as_tensor())
        back = prepared.to_input(prepared.items)
        assert back.shape == image.shape and np.corrcoef(back.flatten(), image.array.ravel())[0, 1] > 0.97


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (mt.Lambda(abs), "Lambda cannot be saved as data"),
        (mt.CropForeground(lambda image: image > 9), "CropForeground cannot be saved as data"),
        (mt.RandFlip(), "give it as the augmentation"),
        (mt.LoadImaged("img"), "must call its key 'image'"),
    ],
)
def test_a_transform_that_cannot_be_kept_is_refused_before_the_fit(step, message, slices):
    with pytest.raises(InputError, match=message):
        build_trainer("natural_image", "incp", None, {"preprocessing": mt.Compose([step])})


def test_monais_random_transforms_augment_and_repeat(slices):
    def score(augmentation):
        return quick_fit(slices / "train", augmentation=augmentation).score(slices / "test/lesion/000.png").score

    turning = [score(mt.RandAffine(1, rotate_range=0.4)) for _ in range(2)]
    assert turning[0] == turning[1]
    assert score(mt.Compose([mt.RandAffined("image", prob=0)])) != turning[0]


@pytest.mark.parametrize("loss", [INCPLoss(), BigeminalLoss(), ELBOLoss()], ids=lambda loss: type(loss).__name__)
def test_a_loss_takes_a_loaders_batch(loss, slices):
    batch, network = (
        next(iter(DataLoader(Dataset(records(slices / "train"), mt.Compose(PREPARING)), batch_size=3))),
        small_vae(),
    )
    for given in (batch, batch["image"]):
        total = loss(network, given)["loss"]
        assert type(total) is torch.Tensor and total.isfinite() and total.requires_grad
    with pytest.raises(InputError, match="LossInferer"):
        loss(network(batch["image"].as_tensor()), None)


def test_a_batch_of_one_gets_its_share_of_negatives():
    torch.manual_seed(0)
    loss = INCPLoss(torch.neg, LocalCorruption(presence=1, radius=(0.3, 0.4)))
    batches = [loss.prepare({"image": torch.rand(1, 1, 16, 16)}) for _ in range(300)]
    shares = [np.mean([batch[name].any() for batch in batches]) for name in ("whole", "region")]
    assert shares == pytest.approx([loss.whole_share, loss.local_share], abs=0.08)


def test_a_supervised_trainer_ends_with_a_detector(slices, tmp_path):
    data, network = records(slices / "train"), small_vae()
    training = CacheDataset(data[:20], mt.Compose([*PREPARING, mt.RandFlipd("image", 0.5, 0)]), progress=False)
    trainer = SupervisedTrainer(
        "cpu",
        40,
        DataLoader(training, batch_size=10, shuffle=True),
        network,
        torch.optim.Adam(network.parameters(), 0.01),
        LossInferer.total,
        inferer=LossInferer(INCPLoss()),
        train_handlers=[Calibrator(normals=Dataset(data[20:], training.transform), trained_on=training)],
    )
    trainer.run()
    check_contract(trainer.detector, slices / "test", tmp_path, commands=True)
    noisy = np.random.default_rng(0).integers(0, 255, (32, 32), np.uint8)
    assert trainer.detector.score(noisy).is_ood and trainer.detector.seen.has_name(Case("", subject="S0"))


def test_any_autoencoder_becomes_a_detector(slices, tmp_path):
    network, data = AutoEncoder(2, 1, 1, (4, 8), (2, 2), num_res_units=1), records(slices / "train")
    detector = monai_ood.from_network(network, data, mt.Compose(PREPARING))
    assert detector.about["cases"]["calibration"] >= 30
    detector.save(tmp_path)
    new = slices / "test/lesion/000.png"
    assert Detector.load(tmp_path, "cpu", trust_code=True).score(new).score == pytest.approx(detector.score(new).score)
    with pytest.raises(InputError, match="its subject was in the training set"):
        monai_ood.from_network(network, data[1:], mt.Compose(PREPARING), trained_on=data[:1])


def test_a_detector_holds_several_sources_trained_or_frozen(slices, tmp_path):
    def part(name, **arguments):
        return {"_target_": f"monai_ood.{name}", **arguments}

    frozen = small_vae().requires_grad_(False)
    before = {name: values.clone() for name, values in frozen.state_dict().items()}
    vae = part("networks.VAE", spatial_dims=2, channels=[8, 8], vector_size=4, spatial_channels=2)
    evidence = [part("scores.Atypical", names=[name]) for name in ("features", "second/features", "frozen/features")]
    overrides = {
        "network_def": part(
            "networks.Networks", members={"first": vae, "second": vae, "frozen": {"_target_": lambda: frozen}}
        ),
        "loss": part(
            "losses.Losses", members={"first": part("losses.INCPLoss"), "second": part("losses.BigeminalLoss")}
        ),
        "statistics": part(
            "scores.Sources", members=dict.fromkeys(("first", "second", "frozen"), part("scores.VAEStatistics"))
        ),
        "score": part("scores.CombinedScore", whole=evidence),
    }
    detector = monai_ood.fit(slices / "train", steps=20, device="cpu", overrides=overrides)
    check_contract(detector, slices / "test", tmp_path)
    members = detector.network.members[0].members  # of the first fold
    assert all(values.equal(before[name]) for name, values in members["frozen"].state_dict().items())
    assert all(members[name].down[0][0].norm.num_batches_tracked == 10 for name in ("first", "second"))
