"""Blood cells: finding them in fields and slides, judging their morphology, and summing up a smear."""

from monai_ood.cells.loss import CellLoss
from monai_ood.cells.negatives import Malformation
from monai_ood.cells.network import CellVAE
from monai_ood.cells.preprocessing import Cells
from monai_ood.cells.score import CellScore, UnlikeAnyType
from monai_ood.cells.statistics import CellStatistics
from monai_ood.cells.summary import CellCounts, Summary, SummaryWriter, summarise_fields, summarise_subjects
from monai_ood.cells.views import CellViews

__all__ = [
    "CellCounts",
    "CellLoss",
    "CellScore",
    "CellStatistics",
    "CellVAE",
    "CellViews",
    "Cells",
    "Malformation",
    "Summary",
    "SummaryWriter",
    "UnlikeAnyType",
    "summarise_fields",
    "summarise_subjects",
]
