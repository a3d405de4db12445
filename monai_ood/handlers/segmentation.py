"""Writing masks as DICOM SEG."""

from typing import Any

from ignite.engine import Events

from monai_ood.data.case import Case
from monai_ood.engines import OODEvaluator, ScoringEvents
from monai_ood.errors import InputError
from monai_ood.model.result import Result
from monai_ood.support.console import say
from monai_ood.support.settings import flag


class DicomSegWriter:
    """If `enabled`, writes the mask of each DICOM case to `dicom_seg/`.

    A case whose headers do not allow one keeps its score, has the reason in `dicom_seg_error`, and counts as failed.
    """

    def __init__(self, enabled: bool = False, pseudonymise: bool = False) -> None:
        self.enabled = flag(enabled)
        if self.enabled and flag(pseudonymise):
            raise InputError(
                "a DICOM SEG belongs to the patient's study and carries its identifiers: "
                "--dicom-seg cannot be combined with --pseudonymise"
            )

    def attach(self, engine: OODEvaluator) -> None:
        if self.enabled:
            engine.add_event_handler(ScoringEvents.LISTED, self._start)
            engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)

    def _start(self, engine: OODEvaluator) -> None:
        if not any(map(_is_dicom, engine.context.cases)):
            raise InputError("--dicom-seg needs DICOM inputs, and there are none; --maps writes masks for any input")
        if "peak" not in engine.context.detector.calibration.state:
            raise InputError("--dicom-seg needs a mask, and this model's method makes no map")

    def _add(self, engine: OODEvaluator) -> None:
        for number, result, row in engine.context.batch():
            if _is_dicom(result.case) and result.mask is not None:
                row |= self._write(engine, result, f"dicom_seg/{number:05d}.dcm")

    def _write(self, engine: OODEvaluator, result: Result, name: str) -> dict[str, Any]:
        from monai_ood.report.dicom_seg import write_segmentation  # highdicom is slow to import

        assert result.mask is not None
        try:
            write_segmentation(engine.context.folder / name, result.mask, result.case.sources[0].content)
        except InputError as error:
            say(f"{result.path}: {error}")
            engine.context.failed += 1
            return {"dicom_seg": None, "dicom_seg_error": str(error)}
        return {"dicom_seg": name}


def _is_dicom(case: Case) -> bool:
    """A part of an image, such as a cell, has a mask on another grid."""
    return bool(case.sources) and case.sources[0].format == "dicom" and not case.place
