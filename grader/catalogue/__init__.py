"""Known mistakes, each a small variant of the reference renderer, in a module for its stage."""

from .course import CATALOGUE, Course
from .entry import Entry

__all__ = ["CATALOGUE", "Course", "Entry"]
