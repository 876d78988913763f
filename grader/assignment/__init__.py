"""What staff set: the cases, the rubric and the limits."""

from .load import BUNDLED_LAB, load_assignment
from .records import Assignment, Case, HiddenCase, Item

__all__ = ["BUNDLED_LAB", "Assignment", "Case", "HiddenCase", "Item", "load_assignment"]
