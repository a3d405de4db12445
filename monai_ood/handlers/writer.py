"""Writing scores, maps, masks and findings."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from ignite.engine import Events

from monai_ood.cohort.case_rows import case_row
from monai_ood.cohort.subjects import is_dicom_patient
from monai_ood.data.keys import KEY_SUFFIX
from monai_ood.engines import OODEvaluator
from monai_ood.model.result import Result
from monai_ood.report.folder import results_folder
from monai_ood.report.map_files import write_image
from monai_ood.report.pseudonyms import Key
from monai_ood.support.alpha import UNDECIDED
from monai_ood.support.console import count, say
from monai_ood.support.settings import flag
from monai_ood.support.tables import write_table

SCORES, FINDINGS, METRICS = "scores.csv", "findings.csv", "metrics.json"
_COLUMNS = ("path", "status", "score", "p_value", "is_ood", "reason", "map")
_FINDING_COLUMNS = ("path", "finding", "peak", "x_mm", "y_mm", "z_mm", "volume_ml", "pixels", "index")
_FAILURES_SHOWN = 20
_SEE_THE_KEY = "it could not be scored; the key to the pseudonyms has the cause"


class ResultWriter:
    """Writes everything aside, and puts it in `folder` only when the run is complete.

    It sets the context's `folder`, and its pseudonyms.

    Args:
        maps: also write each case's map and mask, and `findings.csv`.
        pseudonymise: number the cases in place of their paths. The key goes beside `folder`, not into it.
    """

    def __init__(self, folder: str | os.PathLike[str] | None, maps: bool = False, pseudonymise: bool = False) -> None:
        self.folder, self.maps, self.pseudonymise = Path(str(folder)).expanduser(), flag(maps), flag(pseudonymise)

    @property
    def key_file(self) -> Path:
        folder = self.folder.resolve()
        return folder.with_name(folder.name + KEY_SUFFIX)

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self, engine: OODEvaluator) -> None:
        run = engine.context
        self._findings: list[dict[str, Any]] = []
        self._failures, self._causes = 0, dict[str, str]()
        inputs = (file for case in run.cases for file in (*case.files, case.mask) if file)
        run.folder, run.destination = engine.resources.enter_context(results_folder(self.folder, inputs)), self.folder
        if self.pseudonymise:
            self._key = Key(self.key_file)  # under the folder's lock
            run.key_id = self._key.run_id
            run.names = self._key.names("pseudonym", "case", [case.name for case in run.cases])
            run.subject_names = self._key.names("subject_pseudonym", "subject", list(run.subject_names))

    def _add(self, engine: OODEvaluator) -> None:
        for number, result, row in engine.context.batch():
            if result.failed:
                if self.pseudonymise:
                    # A cause may quote the file: its name, a line of its text, or a field of its header.
                    self._causes[result.path], row["status"] = result.status, f"{row['path']}: {_SEE_THE_KEY}"
                self._failures += 1
                if self._failures <= _FAILURES_SHOWN:
                    say(row["status"])
            elif self.maps and result.map is not None:
                row |= self._write_maps(engine.context.folder, result, row["path"], number)

    def _write_maps(self, folder: Path, result: Result, name: str, place: int) -> dict[str, Any]:
        assert result.map is not None and result.mask is not None
        readable = re.sub(r"[^\w-]+", "_", Path(name).name, flags=re.ASCII)[:80]
        stem = f"{place:05d}_{readable}"  # the number keeps two inputs of one name apart
        written = {
            "map": write_image(folder / "maps" / stem, result.map, result.affine),
            "mask": write_image(folder / "masks" / stem, result.mask.astype(np.uint8), result.affine),
        }
        for number, finding in enumerate(result.findings, start=1):
            position = finding.position or (None, None, None)
            values = (
                name,
                number,
                finding.peak,
                *position,
                finding.volume_ml,
                finding.pixels,
                " ".join(map(str, finding.index)),
            )
            self._findings.append(dict(zip(_FINDING_COLUMNS, values, strict=True)))
        names = {column: path.relative_to(folder).as_posix() for column, path in written.items()}
        return names | {"findings": len(result.findings)}

    def _finish(self, engine: OODEvaluator) -> None:
        run = engine.context
        write_table(run.folder / SCORES, run.rows, _COLUMNS)
        if self.maps:
            write_table(run.folder / FINDINGS, self._findings, _FINDING_COLUMNS)
        if self.pseudonymise:
            hidden = {case.subject for case in run.cases if case.subject and is_dicom_patient(case)}
            sources = {case.name: case_row(case) for case in run.cases}
            self._key.add(run.cases, run.names, run.subject_names, hidden, self._causes, sources)
            say(f"The key to the pseudonyms is {self.key_file}")
        undecided = Counter(row["explanation"] for row in run.rows if row["is_ood"] is UNDECIDED)
        failed = f"; {run.failed:,} failed" if run.failed else ""
        say(f"Scored {count(run.scored, 'case')}: {run.flagged:,} flagged at alpha {run.alpha:g}{failed}")
        for explanation, number in undecided.items():
            say(f"  {number:,} cannot be flagged. {explanation}")
        reasons = Counter((row["reason"], row["explanation"]) for row in run.rows if row["reason"])
        for (reason, explanation), number in reasons.most_common():
            say(f"  {number:,} for {reason!r}: {explanation}")
