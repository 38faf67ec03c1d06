"""Simple shapes, drawn as SVG or PNG without any system program."""

import io
from dataclasses import dataclass, field
from html import escape
from typing import Literal, NamedTuple

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]

INK, FAINT, GRID = "#1f2933", "#66727f", "#e4e7eb"
ACCENT = "#d1495b"
FONT_SIZE = 12
_OVERSAMPLING = 4  # Pillow doesn't smooth its lines


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    tooltip: str = ""


class Line(NamedTuple):
    points: list[Point]
    colour: str
    width: float = 1.5


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str
    tooltip: str = ""


class Label(NamedTuple):
    x: float
    y: float  # of its middle
    text: str
    anchor: Anchor = "middle"
    colour: str = INK


@dataclass
class Drawing:
    title: str
    width: float
    height: float
    shapes: list[Box | Line | Dot | Label] = field(default_factory=list)

    def svg(self) -> str:
        size = f'width="{self.width:.0f}" height="{self.height:.0f}" viewBox="0 0 {self.width:.0f} {self.height:.0f}"'
        style = f'font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}"'
        start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style} role="img" aria-label="{escape(self.title)}">'
        return "".join([start, '<rect width="100%" height="100%" fill="white"/>', *map(_as_svg, self.shapes), "</svg>"])

    def png(self) -> bytes:
        from PIL import Image, ImageDraw, ImageFont

        k = _OVERSAMPLING
        image = Image.new("RGB", (round(self.width * k), round(self.height * k)), "white")
        pen, font = ImageDraw.Draw(image), ImageFont.load_default(FONT_SIZE * k)
        for shape in self.shapes:
            match shape:
                case Box(x, y, width, height, fill):
                    pen.rounded_rectangle((x * k, y * k, (x + width) * k, (y + height) * k), 2 * k, fill)
                case Line(points, colour, width):
                    pen.line([(x * k, y * k) for x, y in points], colour, round(width * k), joint="curve")
                case Dot(x, y, radius, fill):
                    pen.circle((x * k, y * k), radius * k, fill)
                case Label(x, y, text, anchor, colour):
                    pen.text((x * k, y * k), text, colour, font, {"start": "lm", "middle": "mm", "end": "rm"}[anchor])
        file = io.BytesIO()
        image.reduce(k // 2).save(file, "PNG")
        return file.getvalue()


def text_width(text: str) -> float:
    """An estimate on the wide side, since the viewer chooses the font."""
    return sum(11 if letter in "mwMW%" else 4 if letter in " ,.:fijlt" else 7 for letter in text)


def _title(tooltip: str) -> str:
    return f"<title>{escape(tooltip)}</title>" if tooltip else ""


def _as_svg(shape: Box | Line | Dot | Label) -> str:
    match shape:
        case Box(x, y, width, height, fill, tooltip):
            place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
            return f'<rect {place} rx="2" fill="{fill}">{_title(tooltip)}</rect>'
        case Line(points, colour, width):
            path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'
        case Dot(x, y, radius, fill, tooltip):
            return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{fill}">{_title(tooltip)}</circle>'
        case Label(x, y, text, anchor, colour):
            return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'
