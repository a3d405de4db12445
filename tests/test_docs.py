import re

import pytest

from monai_ood.scores.reasons import REASONS
from tests.api_reference import PAGE, api_reference
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_api_reference_is_current():
    assert PAGE.read_text("utf-8") == api_reference(), "run: python -m tests.api_reference"


def test_the_manual_names_every_reason():
    assert [name for name in REASONS if f"`{name}`" not in (ROOT / "docs/decisions.md").read_text("utf-8")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], anchor
