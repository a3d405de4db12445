"""What the user asked to be read, as a bundle config names it."""

from typing import Any

from monai_ood.data.case import Case, Listing
from monai_ood.data.finding import find_cases
from monai_ood.errors import InputError
from monai_ood.support.console import count, say
from monai_ood.transforms.preprocessing import Preprocessing


class Inputs:
    """Files, folders, tables or images in memory; nothing is searched until `cases` is called.

    Args:
        sources: whatever `find_cases` takes.
        series: a pattern that selects series.
        section: which part of a Decathlon data list to take: "training" or "test".
    """

    listing: Listing

    def __init__(self, sources: Any, series: str | None = None, section: Any = "training") -> None:
        self.sources, self.series, self.section = sources, None if series is None else str(series), section

    def cases(self, preprocessing: Preprocessing) -> list[Case]:
        if self.sources is None:
            raise InputError("no data were given: set --dataset_dir")
        self.listing = find_cases(self.sources, self.series, preprocessing.spatial_dims == 1, self.section)
        if self.listing.passed_over:
            say(f"Passed over {count(self.listing.passed_over, 'file')} that hold no image or signal")
        for remark in self.listing.remarks():
            say(remark)
        if skipped := sum(case.skipped for case in self.listing.cases):
            say(f"Skipped {count(skipped, 'case')} that --series does not select")
        return preprocessing.divide(self.listing.cases, fitting=self.section == "training")
