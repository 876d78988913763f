"""Runs students' commands under limits, away from the network and from everybody's files."""

from grader.confine.command import Command, Completed, Program, SandboxError, Stop
from grader.confine.levels import UNCONFINED, Level
from grader.confine.sandbox import Sandbox
from grader.confine.scratch import scratch_folder
from grader.confine.toolchains import Toolchain, find_pythons, find_toolchain
from grader.confine.trial import HOW_TO_CONFINE, choose_level

__all__ = [
    "HOW_TO_CONFINE",
    "UNCONFINED",
    "Command",
    "Completed",
    "Level",
    "Program",
    "Sandbox",
    "SandboxError",
    "Stop",
    "Toolchain",
    "choose_level",
    "find_pythons",
    "find_toolchain",
    "scratch_folder",
]
