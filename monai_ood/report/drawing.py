"""A case's views as one picture: the image, the restored image and the map."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from monai_ood.report.colours import OUTLINE, Scales
from monai_ood.report.views import SIGNAL_WIDTH, TILE, View, highest_of

_GAP, _HEADER = 4, 22
_BACKGROUND, _TEXT, _SIDES, _RESTORED = (14, 17, 22), (200, 206, 214), (255, 255, 255), (110, 225, 160)
_STRIP = 14
_SMOOTH = 2  # lines are drawn this much larger, since Pillow does not smooth them


def draw_sheet(views: list[View], scales: Scales, caption: str = "") -> Image.Image:
    if views[0].layers["image"].ndim == 2:
        sheet = _signal(views[0], scales)
    else:
        sheet = _stacked([_titles(views[0]), *(_row(view, scales) for view in views)])
    return _stacked([_line(caption, sheet.width), sheet]) if caption else sheet


def as_png(sheet: Image.Image) -> bytes:
    sheet.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _columns(view: View) -> list[str]:
    return [name for name in ("image", "restored", "map") if name in view.layers]


def _titles(view: View) -> Image.Image:
    strip = _line("", len(_columns(view)) * (TILE + _GAP) - _GAP)
    for place, name in enumerate(_columns(view)):
        _write(strip, (place * (TILE + _GAP) + TILE / 2, _HEADER / 2), name, "mm")
    return strip


def _row(view: View, scales: Scales) -> Image.Image:
    height = max(view.layers["image"].shape[1], _HEADER)
    row = Image.new("RGB", (len(_columns(view)) * (TILE + _GAP) - _GAP, height), _BACKGROUND)
    for place, name in enumerate(_columns(view)):
        tile = Image.fromarray(_pixels(view, name, scales).round().astype(np.uint8))
        left = place * (TILE + _GAP)
        row.paste(tile, (left + (TILE - tile.width) // 2, (height - tile.height) // 2))
        if view.sides:
            _write(row, (left + 3, height / 2), view.sides[0], "lm", _SIDES)
            _write(row, (left + TILE - 3, height / 2), view.sides[1], "rm", _SIDES)
    _write(row, (3, 2), view.label, "la")
    return row


def _pixels(view: View, name: str, scales: Scales) -> np.ndarray:
    if name != "map":
        return scales.grey(view.layers[name])
    dimmed = 0.6 * scales.grey(view.layers["image"].mean(0, keepdims=True))
    pixels = scales.heated(dimmed, view.layers["map"][0])
    if "mask" in view.layers:
        inside = view.layers["mask"][0] > 0.5
        pixels[ndimage.binary_dilation(inside) & ~inside] = OUTLINE
    return pixels


def _signal(view: View, scales: Scales) -> Image.Image:
    channels, samples = view.layers["image"].shape
    lane = max(40, 180 // channels)
    anomaly = view.layers["map"][0] if "map" in view.layers else np.zeros(samples)
    size = (_SMOOTH * SIGNAL_WIDTH, _SMOOTH * lane * channels)
    traces = Image.blend(Image.new("RGB", size, _BACKGROUND), _band(anomaly, scales).resize(size), 0.45)
    pen, times = ImageDraw.Draw(traces), np.linspace(0, size[0] - 1, samples)
    for name, colour in (("restored", _RESTORED), ("image", _SIDES)):
        for place, values in enumerate(view.layers.get(name, ())):
            shares = ((values - scales.black) / (scales.white - scales.black)).clip(-0.1, 1.1)
            heights = _SMOOTH * lane * (place + 0.9 - 0.8 * shares)
            pen.line(np.column_stack([times, heights]).ravel().tolist(), colour, _SMOOTH)
    legend = _line(view.label, SIGNAL_WIDTH)
    if "restored" in view.layers:
        _write(legend, (SIGNAL_WIDTH - 70, _HEADER / 2), "signal", "rm", _SIDES)
        _write(legend, (SIGNAL_WIDTH - 4, _HEADER / 2), "restored", "rm", _RESTORED)
    parts = [legend, traces.reduce(_SMOOTH)]
    if view.overview is not None:
        strip = _band(view.overview, scales).resize((SIGNAL_WIDTH, _STRIP))
        left, right = ((SIGNAL_WIDTH - 1) * end for end in view.span)
        ImageDraw.Draw(strip).rectangle((left, 0, right, _STRIP - 1), outline=_TEXT)
        parts += [_line("map of the whole recording", SIGNAL_WIDTH), strip]
    return _stacked(parts)


def _band(anomaly: np.ndarray, scales: Scales) -> Image.Image:
    return Image.fromarray(scales.heated(np.array(_BACKGROUND), highest_of(anomaly)[None]).astype(np.uint8))


def _line(text: str, width: int) -> Image.Image:
    strip = Image.new("RGB", (width, _HEADER), _BACKGROUND)
    _write(strip, (4, _HEADER / 2), text, "lm")
    return strip


def _stacked(parts: list[Image.Image]) -> Image.Image:
    sheet = Image.new("RGB", (parts[0].width, sum(part.height + _GAP for part in parts) - _GAP), _BACKGROUND)
    top = 0
    for part in parts:
        sheet.paste(part, (0, top))
        top += part.height + _GAP
    return sheet


def _write(
    picture: Image.Image, position: tuple[float, float], text: str, anchor: str, colour: tuple[int, ...] = _TEXT
) -> None:
    ImageDraw.Draw(picture).text(position, text, colour, _font(), anchor, stroke_width=1, stroke_fill=_BACKGROUND)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)
