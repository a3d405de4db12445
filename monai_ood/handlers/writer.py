"""Writing scores, maps, masks and findings."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from ignite.engine import Events

from monai_ood.cohort.subjects import is_dicom_patient, subject_names
from monai_ood.console import count, say
from monai_ood.data.case import Case
from monai_ood.engines import OODEvaluator
from monai_ood.report.folder import require_own_key, results_folder
from monai_ood.report.map_files import write_image
from monai_ood.report.tables import write_table
from monai_ood.result import Result
from monai_ood.settings import flag
from monai_ood.storage import atomic_file

SCORES, FINDINGS, METRICS = "scores.csv", "findings.csv", "metrics.json"
_COLUMNS = ("path", "status", "score", "p_value", "is_ood", "reason", "map")
_FINDING_COLUMNS = ("path", "finding", "peak", "x_mm", "y_mm", "z_mm", "volume_ml", "pixels", "index")
_FAILURES_SHOWN = 20


class ResultWriter:
    """Writes everything aside, and puts it in `folder` only when the run is complete.

    Other handlers write their files to `engine.state.folder`, and call a case by `engine.state.names` and a
    subject by `engine.state.subject_names`.

    Args:
        maps: also write each case's map and mask, and `findings.csv`.
        pseudonymise: number the cases in place of their paths. The key goes beside `folder`, not into it.
    """

    def __init__(self, folder: str | os.PathLike[str] | None, maps: bool = False, pseudonymise: bool = False) -> None:
        self.folder, self.maps, self.pseudonymise = Path(str(folder)).expanduser(), flag(maps), flag(pseudonymise)

    @property
    def key_file(self) -> Path:
        folder = self.folder.resolve()
        return folder.with_name(f"{folder.name}.key.csv")

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self, engine: OODEvaluator) -> None:
        if self.pseudonymise:
            require_own_key(self.key_file)
        self._rows: list[dict[str, Any]] = []
        self._findings: list[dict[str, Any]] = []
        self._failures = 0
        engine.state.rows = self._rows
        engine.state.names = {
            case.name: f"case-{number:05d}" if self.pseudonymise else case.name
            for number, case in enumerate(engine.cases, start=1)
        }
        engine.state.subject_names = subject_names(engine.cases, self.pseudonymise)
        engine.state.destination = self.folder
        inputs = (file for case in engine.cases for file in (*case.files, case.mask) if file)
        engine.state.folder = engine.resources.enter_context(results_folder(self.folder, inputs))

    def _add(self, engine: OODEvaluator) -> None:
        for result in engine.state.output:
            name = engine.state.names[result.path]
            row = result.row() | {"path": name}
            if result.failed:
                row["status"] = _scrubbed(result.status, result.case, name) if self.pseudonymise else result.status
                self._failures += 1
                if self._failures <= _FAILURES_SHOWN:
                    say(row["status"])
            elif self.maps and result.map is not None:
                row |= self._write_maps(engine.state.folder, result, name)
            self._rows.append(row)

    def _write_maps(self, folder: Path, result: Result, name: str) -> dict[str, Any]:
        assert result.map is not None and result.mask is not None
        readable = re.sub(r"[^\w-]+", "_", Path(name).name, flags=re.ASCII)[:80]
        stem = f"{len(self._rows) + 1:05d}_{readable}"  # the number keeps two inputs of one name apart
        written = {
            "map": write_image(folder / "maps" / stem, result.map, result.affine),
            "mask": write_image(folder / "masks" / stem, result.mask.astype(np.uint8), result.affine),
        }
        for number, finding in enumerate(result.findings, start=1):
            place = finding.position or (None, None, None)
            values = (
                name,
                number,
                finding.peak,
                *place,
                finding.volume_ml,
                finding.pixels,
                " ".join(map(str, finding.index)),
            )
            self._findings.append(dict(zip(_FINDING_COLUMNS, values, strict=True)))
        names = {column: path.relative_to(folder).as_posix() for column, path in written.items()}
        return names | {"findings": len(result.findings)}

    def _finish(self, engine: OODEvaluator) -> None:
        state = engine.state
        write_table(state.folder / SCORES, self._rows, _COLUMNS)
        if self.maps:
            write_table(state.folder / FINDINGS, self._findings, _FINDING_COLUMNS)
        if self.pseudonymise:
            with atomic_file(self.key_file) as partial:
                write_table(partial, (_key_row(case, state.names, state.subject_names) for case in engine.cases))
            say(f"The key to the pseudonyms is {self.key_file}")
        failed = f"; {state.failed:,} failed" if state.failed else ""
        say(f"Scored {count(state.scored, 'case')}: {state.flagged:,} flagged at alpha {engine.alpha:g}{failed}")
        reasons = Counter((row["reason"], row["explanation"]) for row in self._rows if row["reason"])
        for (reason, explanation), number in reasons.most_common():
            say(f"  {number:,} for {reason!r}: {explanation}")


def _key_row(case: Case, names: dict[str, str], subjects: dict[str, str]) -> dict[str, Any]:
    row: dict[str, Any] = {"pseudonym": names[case.name], "path": case.name}
    if case.subject:
        row |= {
            "subject_pseudonym": subjects[case.subject],
            "subject": None if is_dicom_patient(case) else case.subject,
        }
    return row


def _scrubbed(message: str, case: Case, pseudonym: str) -> str:
    paths = [Path(case.name), *case.files, *([case.mask] if case.mask else [])]
    spellings = {case.name, *(str(form) for path in paths for form in (path, path.absolute(), path.name))}
    known = "|".join(map(re.escape, sorted(filter(None, spellings), key=len, reverse=True)))
    return re.sub(rf"(?<!\w)({known})(?!\w)|\S+[/\\]\S+[/\\]\S+", pseudonym, message)
