"""Going on from the served model with the studies that have been judged."""

import shutil
from typing import Any

from monailabel.interfaces.tasks.train import TrainTask

from monai_ood.api import fit
from monai_ood.data.case import Case
from monai_ood.data.screening import find_leaks, refuse, screen
from monai_ood.data.splitting import FEWEST, independent_units
from monai_ood.errors import InputError
from monai_ood.label.comparison import shortfalls
from monai_ood.label.models import Models
from monai_ood.label.ranking import score_studies
from monai_ood.label.studies import Studies
from monai_ood.label.verdicts import judged_cases
from monai_ood.model.detector import Detector
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import count
from monai_ood.support.settings import positive

_CHECKED_SHARE = 0.2  # of the new normal subjects


class TrainOnVerdicts(TrainTask):
    """The new model is served only if it is no worse on studies that neither has learned from."""

    def __init__(self, models: Models) -> None:
        super().__init__("Goes on from the served model with the studies that are labelled or marked as normal")
        self.models = models

    def config(self) -> dict[str, Any]:
        """No steps stands for the bundle's own number."""
        return {"steps": 0, "alpha": self.models.latest().detector.calibration.alpha, "seed": 0}

    def stats(self) -> dict[str, Any]:
        model = self.models.latest()
        return {"model": str(model.folder), "model_version": model.version, "cases": model.detector.about["cases"]}

    def divided(self, request: dict[str, Any], datastore: Studies) -> tuple[list[Case], ...]:
        """Normal and abnormal studies to train on, and the same to check on. Refuses what could not succeed."""
        served = self.models.latest().detector
        served.shipped_recipe()
        alpha = positive("alpha", request.get("alpha", served.calibration.alpha), below=1)
        normal, abnormal = judged_cases(datastore)
        new_normal, new_abnormal = (_new_subjects(served, cases) for cases in (normal, abnormal))
        needed = max(cases_needed(alpha), 2 * FEWEST) + FEWEST
        if len(new_normal) < needed:
            raise InputError(
                f"training takes {needed} normal subjects that the model has not seen, and there are "
                f'{len(new_normal)}. To mark a study as normal, submit an empty label, or put "normal": true in its info'
            )
        checked_normal = new_normal[: max(FEWEST, min(int(_CHECKED_SHARE * len(new_normal)), len(new_normal) - needed))]
        checked = [[case for unit in units for case in unit] for units in (checked_normal, new_abnormal[::2])]
        people = {case.subject or case.name for cases in checked for case in cases}
        taught = [[case for case in cases if (case.subject or case.name) not in people] for cases in (normal, abnormal)]
        return *taught, *checked

    def __call__(self, request: dict[str, Any], datastore: Studies) -> dict[str, Any]:
        served = self.models.latest().detector
        normal, abnormal, *checked = self.divided(request, datastore)
        settings = {name: request.get(name, default) or None for name, default in self.config().items()}
        settings |= {"out": self.models.candidate, "overwrite": True, "device": self.models.device}
        settings["keep_training_data"] = True  # where a method does; the model stays in the folder of those studies
        trained = fit(normal, abnormal=abnormal or None, from_model=served, **settings)
        worse = shortfalls(trained, served, *checked)
        shutil.rmtree(self.models.candidate)
        if worse:
            studies = count(sum(map(len, checked)), "case")
            raise InputError(f"the served model stays, for the new one is worse on {studies}: {'; '.join(worse)}")
        trained.save(self.models.next_folder())
        score_studies(self.models.latest(), datastore)
        return self.stats()


def _new_subjects(detector: Detector, cases: list[Case]) -> list[list[Case]]:
    screened = screen(cases, detector.preprocessing)
    refuse([*screened.problems.values()], "cannot be used, so nothing was trained")
    seen = find_leaks(detector.seen, screened.digests, new_site=True)
    new = [case for case in screened.digests if case not in seen]
    units = independent_units([screened.digests[case] for case in new], [case.subject for case in new])
    return [[new[index] for index in unit] for unit in units]
