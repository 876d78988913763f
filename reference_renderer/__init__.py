"""The lab's solution: a scanline renderer in numpy.

picture = render(read_scene("donut.scene"), read_view("donut.view"))
"""

from .formats import FormatError, Light, Scene, View, parse_scene, parse_view, read_scene, read_view
from .pipeline import render
from .steps import LAB, Steps, Variant, after, combined, swap

__all__ = [
    "LAB",
    "FormatError",
    "Light",
    "Scene",
    "Steps",
    "Variant",
    "View",
    "after",
    "combined",
    "parse_scene",
    "parse_view",
    "read_scene",
    "read_view",
    "render",
    "swap",
]
