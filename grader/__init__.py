"""Builds, runs, judges and marks students' scanline renderers."""

__version__ = "1.0.0"
