"""Going on from the served model with the studies that have been judged."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from ignite.engine import Events
from monailabel.interfaces.tasks.train import TrainTask

from monai_ood.api import build_trainer
from monai_ood.data.case import Case
from monai_ood.data.finding import require_one_sequence
from monai_ood.data.screening import find_leaks, refuse, screen
from monai_ood.data.splitting import FEWEST, independent_units
from monai_ood.engines import OODTrainer
from monai_ood.errors import InputError
from monai_ood.label.comparison import compare
from monai_ood.label.models import Models
from monai_ood.label.ranking import score_studies
from monai_ood.label.studies import Studies
from monai_ood.label.verdicts import judged_cases
from monai_ood.model.detector import Detector
from monai_ood.support.alpha import cases_needed
from monai_ood.support.console import count, say
from monai_ood.support.settings import positive
from monai_ood.support.storage import atomic_file

_CHECKED_SHARE = 0.2  # of the new normal subjects
_NOTE_EVERY = 20  # steps
_STEPS_SHARE = 90  # percent of the progress bar; calibrating and comparing take the rest


class Plan(NamedTuple):
    trainer: OODTrainer
    normal: list[Case]  # to check on: neither model learns from these
    abnormal: list[Case]


class TrainOnVerdicts(TrainTask):
    """The new model is served only if it is no worse on studies that neither has learned from."""

    def __init__(self, models: Models) -> None:
        super().__init__("Goes on from the served model with the studies that are labelled or marked as normal")
        self.models, self._notes = models, models.trained / "training.json"

    def config(self) -> dict[str, Any]:
        """No steps stands for the bundle's own number."""
        return {"steps": 0, "alpha": self.models.latest().detector.calibration.alpha, "seed": 0}

    def stats(self) -> dict[str, Any]:
        """With how the last training went. 3D Slicer's bars show `epoch` of `total_epochs`, and `best_metric`."""
        model, last = self.models.latest(), json.loads(self._notes.read_bytes()) if self._notes.exists() else {}
        served = {"model": str(model.folder), "model_version": model.version, "cases": model.detector.about["cases"]}
        return served | last

    def check(self, request: dict[str, Any], datastore: Studies) -> None:
        """Refuse a training that could not succeed. Once it has started, 3D Slicer shows any end as 100% done."""
        with tempfile.TemporaryDirectory() as scratch:
            self._plan(request, datastore, Path(scratch))
        self._note(0, "waiting")

    def __call__(self, request: dict[str, Any], datastore: Studies) -> dict[str, Any]:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                self._train(self._plan(request, datastore, Path(scratch)))
        except Exception as error:
            self._note(100, f"failed, and the model is unchanged: {error}")
            raise
        score_studies(self.models.latest(), datastore)
        return self.stats()

    def _plan(self, request: dict[str, Any], datastore: Studies, scratch: Path) -> Plan:
        served = self.models.latest().detector
        bundle, method = served.shipped_recipe()
        values = {name: request.get(name) or default or None for name, default in self.config().items()}
        if not str(values["seed"] or 0).isdigit():
            raise InputError(f"seed must be a whole number, not {values['seed']!r}")
        normal, abnormal = judged_cases(datastore, scratch)
        new_normal, new_abnormal = _new_subjects(served, normal, abnormal)
        checked_normal = _to_check_on(new_normal, positive("alpha", values["alpha"], below=1))
        checked = [[case for unit in units for case in unit] for units in (checked_normal, new_abnormal[1::2])]
        people = {case.subject or case.name for cases in checked for case in cases}
        normal, abnormal = ([c for c in cases if (c.subject or c.name) not in people] for cases in (normal, abnormal))
        values |= {"dataset_dir": normal, "abnormal": abnormal or None, "from_model": served}
        values |= {"output_dir": self.models.candidate, "overwrite": True, "device": self.models.device}
        # Where a method keeps training cases, the model stays in the folder of those studies.
        return Plan(build_trainer(bundle, method, None, values, keep_training_data=True), *checked)

    def _train(self, plan: Plan) -> None:
        trainer, served = plan.trainer, self.models.latest().detector
        trainer.add_event_handler(
            Events.ITERATION_COMPLETED(every=_NOTE_EVERY),
            lambda: self._note(_STEPS_SHARE * trainer.state.iteration // trainer.steps, "not finished"),
        )
        self._note(0, "not finished")
        trainer.run()
        worse, dice = compare(trainer.detector, served, plan.normal, plan.abnormal)
        tested = f"on {count(len(plan.normal) + len(plan.abnormal), 'held-out case')}"
        if worse:
            outcome = f"not kept, as it was worse {tested}: {'; '.join(worse)}"
        else:
            trainer.detector.save(self.models.next_folder())
            outcome = f"now served, as it was no worse {tested}"
        shutil.rmtree(self.models.candidate)
        self._note(100, outcome, replaced=not worse, best_metric=dice)
        say(f"Training: {outcome}")

    def _note(self, percent: int, outcome: str, **more: Any) -> None:
        with atomic_file(self._notes) as partial:
            partial.write_text(json.dumps({"epoch": percent, "total_epochs": 100, "outcome": outcome, **more}))


def _new_subjects(detector: Detector, normal: list[Case], abnormal: list[Case]) -> list[list[list[Case]]]:
    """Of each of the two, the subjects that the model has not seen. One with any abnormal study is abnormal."""
    if detector.preprocessing.one_sequence:
        require_one_sequence(normal)
    screened = screen([*normal, *abnormal], detector.preprocessing)
    digests, outlined = screened.digests, {screened.digests.get(case) for case in abnormal}
    problems = [*screened.problems.values()]
    problems += [f"{c.name}: it is both normal and outlined" for c in normal if c in digests and digests[c] in outlined]
    refuse(problems, "cannot be used, so nothing was trained")
    if digests and screened.level != detector.calibration.level:
        raise InputError(f"the studies are {screened.level}s, and the model takes {detector.calibration.level}s")
    seen, cases = find_leaks(detector.seen, digests, new_site=True), list(digests)
    units = [[cases[i] for i in unit] for unit in independent_units([*digests.values()], [c.subject for c in cases])]
    new = [unit for unit in units if not any(case in seen for case in unit)]
    outlined_units = ([case for case in unit if case.mask] for unit in new)
    return [[unit for unit in new if not any(case.mask for case in unit)], [unit for unit in outlined_units if unit]]


def _to_check_on(new_normal: list[list[Case]], alpha: float) -> list[list[Case]]:
    """The others must still be enough to calibrate on."""
    to_calibrate = max(cases_needed(alpha), 2 * FEWEST)
    if len(new_normal) < to_calibrate + FEWEST:
        raise InputError(
            f"training takes {to_calibrate + FEWEST} normal subjects that the model has not seen, and there are "
            f'{len(new_normal)}. To mark a study as normal, submit an empty label, or put "normal": true in its info'
        )
    return new_normal[: max(FEWEST, min(int(_CHECKED_SHARE * len(new_normal)), len(new_normal) - to_calibrate))]
