"""From the cells' decisions to one answer for a field, a slide or a subject."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field

from ignite.engine import Events
from scipy.stats import betabinom

from monai_ood.cells.preprocessing import FIELD, holds_no_cells
from monai_ood.console import count, say
from monai_ood.detector import Detector
from monai_ood.engines import OODEvaluator
from monai_ood.report.tables import write_table
from monai_ood.result import SKIPPED, Result
from monai_ood.scores import Calibration

FIELDS, SUBJECTS = "fields.csv", "subjects.csv"
ABOVE_CHANCE, WITHIN_CHANCE, NO_CELLS = "more than chance", "within chance", "no cells"


@dataclass(frozen=True)
class Summary:
    """Where no cell was scored, everything from `share_flagged` on is None.

    Attributes:
        name: the field's path, or the subject.
        verdict: "more than chance", "within chance" or "no cells".
        cells: those that were scored.
        expected: the flags that as many normal cells get, on average.
        p_value: the probability that they get at least `flagged`.
        share_unusual_stain: the share of cells whose `p_whole` is at most alpha.
    """

    name: str
    verdict: str
    cells: int
    failed: int
    flagged: int
    share_flagged: float | None = None
    expected: float | None = None
    p_value: float | None = None
    is_ood: bool | None = None
    share_unusual_stain: float | None = None


def summarise_fields(
    detector: Detector, results: Iterable[Result], alpha: float | None = None, group: str | None = None
) -> list[Summary]:
    """One summary for each field or slide in `results`. Give the `alpha` and `group` that they were scored with."""
    return _summarise(_field_of, detector, results, alpha, group)


def summarise_subjects(
    detector: Detector, results: Iterable[Result], alpha: float | None = None, group: str | None = None
) -> list[Summary]:
    """The same for each named subject, over all its crops, fields and slides."""
    return _summarise(_subject_of, detector, results, alpha, group)


class SummaryWriter:
    """Writes `fields.csv` where there are fields or slides, and `subjects.csv` where the inputs name subjects."""

    def attach(self, engine: OODEvaluator) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._finish)

    def _start(self) -> None:
        self._tables = {FIELDS: _Tallies(_field_of), SUBJECTS: _Tallies(_subject_of)}

    def _add(self, engine: OODEvaluator) -> None:
        for tallies in self._tables.values():
            tallies.add(engine.state.output, engine.alpha)

    def _finish(self, engine: OODEvaluator) -> None:
        for file, tallies in self._tables.items():
            summaries = tallies.summaries(engine.detector.calibration, engine.alpha, engine.group)
            rows = []
            for summary, tally in zip(summaries, tallies.by_name.values(), strict=True):
                row = asdict(summary)
                name = row.pop("name")
                if file == SUBJECTS:
                    rows.append({"subject": engine.state.subject_names[name]} | row)
                else:  # the pseudonym of its first cell stands for a field
                    written = engine.state.names[tally.first.path]
                    rows.append({"path": name if written == tally.first.path else written} | row)
            if rows:
                write_table(engine.state.folder / file, rows)
            if rows and file == FIELDS:
                verdicts = [summary.verdict for summary in summaries]
                say(
                    f"{count(len(rows), 'field')}: {verdicts.count(ABOVE_CHANCE):,} with more flags than chance, "
                    f"{verdicts.count(NO_CELLS):,} without cells"
                )


@dataclass
class _Tally:
    first: Result
    cells: int = 0
    failed: int = 0
    flagged: int = 0
    unusual_stain: int | None = None


@dataclass
class _Tallies:
    """Only counts are kept, because a result holds its map."""

    name_of: Callable[[Result], str | None]
    by_name: dict[str, _Tally] = field(default_factory=dict)

    def add(self, results: Iterable[Result], alpha: float) -> None:
        for result in results:
            if result.status == SKIPPED or not (name := self.name_of(result)):
                continue
            tally = self.by_name.setdefault(name, _Tally(Result(result.case)))
            tally.failed += result.failed and not holds_no_cells(result.case)
            if result.p_value is not None:
                tally.cells += 1
                tally.flagged += result.p_value <= alpha
            if result.p_whole is not None:
                tally.unusual_stain = (tally.unusual_stain or 0) + (result.p_whole <= alpha)

    def summaries(self, calibration: Calibration, alpha: float, group: str | None) -> list[Summary]:
        return [
            _summary(name, tally, len(calibration.normal(group=tally.first.case.group or group)), alpha)
            for name, tally in self.by_name.items()
        ]


def _summary(name: str, tally: _Tally, calibration_cells: int, alpha: float) -> Summary:
    cells, flagged = tally.cells, tally.flagged
    if not cells:
        return Summary(name, NO_CELLS, 0, tally.failed, 0)
    # All cells share one threshold, itself drawn from few calibration cells. A binomial would ignore that.
    rank = int(alpha * (calibration_cells + 1) + 1e-9)
    chance = betabinom(cells, rank, calibration_cells + 1 - rank)
    p_value = float(chance.pmf(range(flagged, cells + 1)).sum().clip(max=1))
    is_ood = p_value <= alpha + 1e-9
    stain = None if tally.unusual_stain is None else tally.unusual_stain / cells
    verdict = ABOVE_CHANCE if is_ood else WITHIN_CHANCE
    return Summary(
        name, verdict, cells, tally.failed, flagged, flagged / cells, float(chance.mean()), p_value, is_ood, stain
    )


def _summarise(
    name_of: Callable[[Result], str | None],
    detector: Detector,
    results: Iterable[Result],
    alpha: float | None,
    group: str | None,
) -> list[Summary]:
    alpha = alpha or detector.calibration.alpha
    detector.calibration.require(alpha, group)
    tallies = _Tallies(name_of)
    tallies.add(results, alpha)
    return tallies.summaries(detector.calibration, alpha, group)


def _field_of(result: Result) -> str | None:
    return result.case.details.get(FIELD)


def _subject_of(result: Result) -> str | None:
    return None if result.case.subject == _field_of(result) else result.case.subject
