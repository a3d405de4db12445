"""Statistics, their combination into a score, and calibration."""

from monai_ood.scores.calibration import Calibration
from monai_ood.scores.combined import CombinedScore
from monai_ood.scores.evidence import Anywhere, Atypical, Doubt, Evidence, Far, Inverted, Large, OneSided, Peak, Ruined
from monai_ood.scores.feature_density import FeatureDensity
from monai_ood.scores.folds import FoldScore, FoldStatistics
from monai_ood.scores.glaring import Glance
from monai_ood.scores.heads import HeadScore
from monai_ood.scores.polarity import Polarity
from monai_ood.scores.pretrained import WithFeatures
from monai_ood.scores.ranges import NormalRanges, OffPattern, OutOfRange
from monai_ood.scores.reference import Reference
from monai_ood.scores.residuals import ResidualStatistics
from monai_ood.scores.score import ELBORatio, INCPKLRatio, Score, SingleStatistic
from monai_ood.scores.shape import Beyond, Displaced, Missing
from monai_ood.scores.sources import Sources
from monai_ood.scores.statistics import Statistics, StatisticsInferer, VAEStatistics
from monai_ood.scores.volumes import Erased, Mistaken, VolumeScore

__all__ = [
    "Anywhere",
    "Atypical",
    "Beyond",
    "Calibration",
    "CombinedScore",
    "Displaced",
    "Doubt",
    "ELBORatio",
    "Erased",
    "Evidence",
    "Far",
    "FeatureDensity",
    "FoldScore",
    "FoldStatistics",
    "Glance",
    "HeadScore",
    "INCPKLRatio",
    "Inverted",
    "Large",
    "Missing",
    "Mistaken",
    "NormalRanges",
    "OffPattern",
    "OneSided",
    "OutOfRange",
    "Peak",
    "Polarity",
    "Reference",
    "ResidualStatistics",
    "Ruined",
    "Score",
    "SingleStatistic",
    "Sources",
    "Statistics",
    "StatisticsInferer",
    "VAEStatistics",
    "VolumeScore",
    "WithFeatures",
]
