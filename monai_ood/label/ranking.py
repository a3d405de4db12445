"""Scoring all studies, and serving the most anomalous first."""

import math
import time
from contextlib import suppress
from typing import Any

from filelock import FileLock, Timeout
from monailabel.interfaces.tasks.scoring import ScoringMethod
from monailabel.interfaces.tasks.strategy import Strategy

from monai_ood.errors import InputError
from monai_ood.label.catalogue import Study
from monai_ood.label.models import Model, Models
from monai_ood.label.studies import Studies
from monai_ood.label.verdicts import has_normal_mark
from monai_ood.model.result import OK
from monai_ood.support.console import progress

KEY = "ood"  # in a study's info
_SAVE_EVERY = 5  # seconds


def unscored(model: Model, studies: Studies) -> list[str]:
    """A score is kept until the model or the file changes."""
    infos = {name: studies.get_image_info(name) for name in studies.list_images()}
    stamps = {name: _stamp(model, studies.study(name), info) for name, info in infos.items()}
    return [name for name, info in infos.items() if not stamps[name].items() <= info.get(KEY, {}).items()]


def score_studies(model: Model, studies: Studies, wait: bool = True) -> int:
    """Put a score, or the reason for none, in the info of each study that lacks one. Returns how many those were."""
    with FileLock(studies.folder / ".scoring.lock", timeout=-1 if wait else 0):
        studies.catch_up()
        names, scored, saved_at = unscored(model, studies), {}, time.monotonic()
        for name in progress(names, "Scoring", "case"):
            scored[name] = {KEY: _score(model, studies.study(name), studies.get_image_info(name))}
            if name == names[-1] or time.monotonic() - saved_at > _SAVE_EVERY:
                studies.update_images(scored)
                scored, saved_at = {}, time.monotonic()
        return len(names)


class ScoreStudies(ScoringMethod):
    def __init__(self, models: Models) -> None:
        super().__init__("Puts each study's anomaly score and p-value in its info")
        self.models = models

    def __call__(self, request: dict[str, Any], datastore: Studies) -> dict[str, Any]:
        model = self.models.latest()
        new = score_studies(model, datastore)
        scores = [datastore.get_image_info(name).get(KEY, {}) for name in datastore.list_images()]
        flagged, failed = sum(s.get("is_ood") is True for s in scores), sum(s.get("status", OK) != OK for s in scores)
        return {
            "studies": len(scores),
            "new": new,
            "flagged": flagged,
            "failed": failed,
            "model_version": model.version,
        }


class MostAnomalousFirst(Strategy):
    """Among the studies with no label and no mark. One that was served comes again only after all the others."""

    def __init__(self, models: Models) -> None:
        super().__init__("The most anomalous study that has not been seen")
        self.models = models

    def __call__(self, request: dict[str, Any], datastore: Studies) -> dict[str, Any] | None:
        model = self.models.latest()
        with suppress(Timeout):  # while a scoring task is at work, its scores so far must do
            score_studies(model, datastore, wait=False)
        waiting = set(unscored(model, datastore))

        def place(name: str) -> tuple[int, bool, float]:
            info = datastore.get_image_info(name)
            served_at = info.get("strategy", {}).get(request["strategy"], {}).get("ts", 0)
            return served_at, name in waiting, -info.get(KEY, {}).get("score", -math.inf)

        names = [n for n in datastore.get_unlabeled_images() if not has_normal_mark(datastore.get_image_info(n))]
        return {"id": min(names, key=place), "unscored": len(waiting)} if names else None


def _score(model: Model, study: Study, info: dict[str, Any]) -> dict[str, Any]:
    stamp = _stamp(model, study, info)
    try:
        return {"status": OK, **model.describe(model.score(study.case(), group=info.get("group"))), **stamp}
    except (InputError, OSError) as error:
        return {"status": str(error), **stamp}


def _stamp(model: Model, study: Study, info: dict[str, Any]) -> dict[str, Any]:
    return {"model_version": model.version, "file_version": study.version(), "group": info.get("group")}
