import json
import pkgutil
from importlib import import_module

import pytest
import torch

import monai_ood
from monai_ood.bundles import bundle_names
from monai_ood.model.folder import FITTED, FORMAT_VERSION
from monai_ood.model.migration import migrate
from monai_ood.parts import Part, _own_part, build
from monai_ood.scores import Beyond
from tests.released_models.record import HERE, outcomes


def test_every_bundle_is_recorded_in_the_current_format():
    assert {folder.name for folder in HERE.glob(f"format_{FORMAT_VERSION}/*")} == set(bundle_names())


@pytest.mark.parametrize("folder", sorted(HERE.glob("format_*/*")), ids=lambda own: f"{own.parent.name}-{own.name}")
def test_a_released_model_gives_the_results_it_gave(folder):
    expected = json.loads((folder / "expected.json").read_text())
    for found, recorded in zip(outcomes(folder), expected, strict=True):
        assert {name: found[name] for name in recorded} == pytest.approx(recorded, abs=0.02)


def test_a_format_1_decoder_that_works_one_level_down_is_recognised():
    recipe = json.loads((HERE / "format_1/natural_image/recipe.json").read_text())
    recipe["network"] |= {"extra_blocks": 0, "spatial_channels": 0}
    migrate(recipe, torch.load(HERE / "format_1/natural_image" / FITTED), 1)
    network, images = build(recipe["network"]), torch.rand(2, 1, 19, 22)
    assert network.to_image[0].out_channels == 16 and network(images).shape == images.shape


def test_a_format_3_model_still_maps_what_lies_beyond():
    scorer = monai_ood.Detector.load(HERE / "format_3/brain_mri_3d", "cpu").scorer.members[0]
    assert [own.says for own in scorer.local if isinstance(own, Beyond)] == [Beyond.says]


def test_no_two_parts_share_a_name():
    """A recipe gives only the name."""
    for module in pkgutil.walk_packages(monai_ood.__path__, "monai_ood."):
        if module.name.split(".")[1] not in ("label", "__main__"):
            import_module(module.name)

    def descendants(kind):
        return {own for child in kind.__subclasses__() for own in (child, *descendants(child))}

    for kind in (kind for kind in descendants(Part) if kind.__module__.startswith("monai_ood.")):
        assert _own_part(kind.__name__) is kind
