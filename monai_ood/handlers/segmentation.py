"""Writing masks as DICOM SEG."""

from typing import Any

from ignite.engine import Events

from monai_ood.console import say
from monai_ood.data.case import Case
from monai_ood.engines import OODEvaluator
from monai_ood.errors import InputError
from monai_ood.result import Result
from monai_ood.settings import flag


class DicomSegWriter:
    """If `enabled`, writes the mask of each DICOM case to `dicom_seg/`. Attach it after the `ResultWriter`.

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
            engine.add_event_handler(Events.STARTED, self._start)
            engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)

    def _start(self, engine: OODEvaluator) -> None:
        if not any(map(_is_dicom, engine.cases)):
            raise InputError("--dicom-seg needs DICOM inputs, and there are none; --maps writes masks for any input")
        if "peak" not in engine.detector.calibration.state:
            raise InputError("--dicom-seg needs a mask, and this model's method makes no map")

    def _add(self, engine: OODEvaluator) -> None:
        rows, results = engine.state.rows, engine.state.output
        for index, result in enumerate(results, start=len(rows) - len(results)):
            if _is_dicom(result.case) and result.mask is not None:
                rows[index] |= self._write(engine, result, f"dicom_seg/{index + 1:05d}.dcm")

    def _write(self, engine: OODEvaluator, result: Result, name: str) -> dict[str, Any]:
        from monai_ood.report.dicom_seg import write_segmentation  # highdicom is slow to import

        assert result.mask is not None
        try:
            write_segmentation(engine.state.folder / name, result.mask, result.case.sources[0].content)
        except InputError as error:
            say(f"{result.path}: {error}")
            engine.state.failed += 1
            return {"dicom_seg": None, "dicom_seg_error": str(error)}
        return {"dicom_seg": name}


def _is_dicom(case: Case) -> bool:
    """A part of an image, such as a cell, has a mask on another grid."""
    return bool(case.sources) and case.sources[0].format == "dicom" and not case.place
