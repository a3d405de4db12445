import json

import pytest

from monai_ood.model.folder import FORMAT_VERSION
from tests.released_models.record import DATA, HERE, outcomes


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("bundle", DATA)
def test_a_released_model_gives_the_results_it_gave(version, bundle):
    folder = HERE / f"format_{version}" / bundle
    expected = json.loads((folder / "expected.json").read_text())
    for found, recorded in zip(outcomes(folder), expected, strict=True):
        assert {name: found[name] for name in recorded} == pytest.approx(recorded, abs=0.02)
