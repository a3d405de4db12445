"""What the page shows of one case. It is drawn from the case's file, which is read again."""

import zlib
from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np

from monai_ood.data.case import Case
from monai_ood.data.formats.common import Decoded
from monai_ood.data.formats.signals import signal_of
from monai_ood.errors import InputError
from monai_ood.model.result import Result
from monai_ood.report import places
from monai_ood.report.colours import hottest
from monai_ood.report.drawn import Drawn
from monai_ood.report.slices import FAINT, Slices
from monai_ood.report.traces import Moment, draw_traces
from monai_ood.report.upright import Point, Upright
from monai_ood.report.views import highest_of, peak_of
from monai_ood.scores.findings import Finding
from monai_ood.scores.reasons import LOCAL, SHAPE, UNLIKE
from monai_ood.transforms import Preprocessing

Exhibit = Callable[[int], Drawn]  # takes the bytes that it may have, which are known only when all cases are scored
_HEAT_STEPS, _FAINTEST = 31, 3
_MOST_FINDINGS, _FINDINGS_KEPT = 20, 4  # listed; and with all their planes, however little room there is
_SHOWN_BY_THE_MAP = (None, LOCAL, SHAPE, UNLIKE)


class _Map(NamedTuple):
    """A map and its findings in little memory."""

    overlay: bytes = b""
    shape: tuple[int, ...] = ()
    peak: Point | None = None
    findings: tuple[tuple[Finding, Point], ...] = ()
    total: int = 0


@singledispatch
def exhibit(preprocessing: Preprocessing, result: Result) -> Exhibit:
    """It does not keep the result, which is large. A domain with a view of its own registers its preprocessing."""
    if preprocessing.spatial_dims == 1:
        if result.map is None:
            return partial(_draw_signal, preprocessing, result.case, [Moment(0, 0, "Its start")], None)
        moments = [Moment(int(peak_of(result.map, ())[0]), 0, "Its oddest moment")]
        return partial(_draw_signal, preprocessing, result.case, moments, highest_of(result.map))
    return partial(_draw_image, preprocessing, result.case, result.reason, _packed(result))


def _packed(result: Result) -> _Map:
    if result.map is None:
        return _Map()
    packer, scale, parts = zlib.compressobj(1), _HEAT_STEPS / hottest(result.map_threshold), []
    for start in range(0, len(result.map), 32):  # a CT is too large for several copies
        heat = (result.map[start : start + 32] * scale).clip(0, _HEAT_STEPS).astype(np.uint8)
        heat = 2 * heat * (heat >= _FAINTEST) + (result.mask is not None and result.mask[start : start + 32])
        parts.append(packer.compress(heat.astype(np.uint8).tobytes()))
    findings = result.findings if result.mask is not None and result.mask.any() else []
    listed = tuple((own, places.heart_of(own, np.asarray(result.mask))) for own in findings[:_MOST_FINDINGS])
    peak = None if findings or result.reason not in (LOCAL, SHAPE) else tuple(peak_of(result.map, ()).tolist())
    return _Map(b"".join([*parts, packer.flush()]), result.map.shape, peak, listed, len(findings))


def _draw_image(preprocessing: Preprocessing, case: Case, reason: str | None, anomaly: _Map, budget: int) -> Drawn:
    read = preprocessing.read(case)
    if anomaly.overlay and tuple(read.shape[1:]) != anomaly.shape:
        raise InputError(f"{case.name}: it has changed since it was scored")
    image = Upright.of(read)
    overlay = image.turn.array(np.frombuffer(zlib.decompress(anomaly.overlay), np.uint8)) if anomaly.overlay else None
    findings = [_finding(finding, image.turn.point(heart), image) for finding, heart in anomaly.findings]
    by_the_map = reason in _SHOWN_BY_THE_MAP
    if reason == "noise" and (band := places.noisy_band(image)):
        findings.insert(0, {"text": f"A noisy band in {places.slice_in_words(*band, image)}", "at": band[1]})
        start = band[1]
    elif reason == "ghosting":
        start = places.brightest_air(image)
    elif by_the_map and findings:
        start = findings[0]["at"]
    else:
        start = image.turn.point(anomaly.peak) if anomaly.peak else image.middle
    slices = Slices(image, overlay)
    pixels, notes = slices.packed([start, *(own["at"] for own in findings[:_FINDINGS_KEPT])], budget)
    pixels |= {"start": start, "mapped": overlay is not None, "map_first": by_the_map}
    pixels["window"] = FAINT if reason == "ghosting" else None
    if anomaly.total > len(anomaly.findings):
        notes.append(f"The strongest {len(anomaly.findings)} of its {anomaly.total:,} findings are listed.")
    return Drawn(pixels, findings, notes, slices.thumbnail(start))


def _finding(finding: Finding, point: Point, image: Upright) -> dict[str, Any]:
    return {"text": f"{places.size_in_words(finding, image)}: {places.place_in_words(point, image)}", "at": point}


def _draw_signal(
    preprocessing: Preprocessing, case: Case, moments: list[Moment], course: np.ndarray | None, budget: int
) -> Drawn:
    read = preprocessing.read(case)
    rate, names = read.meta.get("sampling_rate"), read.meta.get("channel_names")
    signal = signal_of(Decoded(read.numpy(), sampling_rate=rate, channel_names=names))
    return draw_traces(signal, moments, course, budget)
