"""Starts one command: what happens between fork and exec."""

from __future__ import annotations

import errno
import os
import resource
import signal
import sys

from . import kernel, landlock, seccomp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Message

IS_LINUX = sys.platform == "linux"
_STACK_BYTES = 64 << 20  # students keep whole pictures on the stack
_SHARED_PROCESS_ROOM = 8  # times the limit, where the kernel counts the user's other processes too


class Starter:
    def __init__(self, setup: Message) -> None:
        self._uid: int | None = setup["uid"]
        self._groups: list[int] = setup["groups"]
        self._prefix: tuple[str, ...] = setup["prefix"]
        self._confined: bool = setup["filtered"]
        self._ruleset = landlock.make_ruleset(setup["landlock"]) if setup["landlock"] else None
        self._filter = seccomp.make_filter(setup["has_namespaces"]) if self._confined else None
        # From Linux 5.14, a user namespace has its own count of processes.
        self._counts_alone = self._uid is not None or (setup["has_namespaces"] and _kernel() >= [5, 14])
        self._nothing = os.open(os.devnull, os.O_RDONLY)

    def start(self, request: Message, stdout: int, stderr: int) -> int:
        """Returns the process id. Raises OSError if the confinement could not be applied."""
        limits = self._limits(request)
        argv = (*self._prefix, *request["argv"])
        folders = [""] if "/" in argv[0] else request["environment"]["PATH"].split(os.pathsep)
        paths = [os.path.join(folder, argv[0]) for folder in folders]
        faults, fault_end = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                self._confine(limits, stdout, stderr)
                _become(paths, argv, request)
            except BaseException as error:
                os.write(fault_end, f"a command could not be confined: {error}".encode())
            finally:
                os._exit(1)
        os.close(fault_end)
        fault = os.read(faults, 4096)  # exec closes the other end, so the program cannot write here
        os.close(faults)
        if fault:
            raise OSError(fault.decode())
        return pid

    def _limits(self, request: Message) -> list[tuple[int, int]]:
        """The kernel's backstops. Watching enforces CPU time, memory and processes, over the whole run."""
        wanted = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_CPU: int(request["cpu_seconds"]) + 2,
            resource.RLIMIT_FSIZE: request["file_bytes"],
        }
        if IS_LINUX:
            wanted[resource.RLIMIT_STACK] = _STACK_BYTES
            # A little over the limit, so that watching sees it broken and can say so.
            wanted[resource.RLIMIT_NPROC] = request["processes"] + 4
            if not self._counts_alone:
                wanted[resource.RLIMIT_NPROC] = _machine_tasks() + request["processes"] * _SHARED_PROCESS_ROOM
        ceilings = {kind: resource.getrlimit(kind)[1] for kind in wanted}
        return [
            (kind, value if ceilings[kind] == resource.RLIM_INFINITY else min(value, ceilings[kind]))
            for kind, value in wanted.items()
        ]

    def _confine(self, limits: list[tuple[int, int]], stdout: int, stderr: int) -> None:
        os.setsid()
        for target, source in enumerate((self._nothing, stdout, stderr)):
            os.dup2(source, target)
        for kind, value in limits:
            resource.setrlimit(kind, (value, value))
        if self._uid is not None:
            os.setgroups(self._groups)
            os.setgid(self._uid)
            os.setuid(self._uid)
        if IS_LINUX:
            kernel.prctl(kernel.SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if self._confined:
            kernel.prctl(kernel.SET_NO_NEW_PRIVILEGES, 1)
            kernel.drop_capabilities()
        if self._ruleset is not None:
            landlock.enter(self._ruleset)
        if self._filter is not None:
            seccomp.enter(self._filter)


def _become(paths: list[str], argv: tuple[str, ...], request: Message) -> None:
    """Executes the command. If that fails, it exits as a shell would."""
    try:
        os.chdir(request["folder"])
        path = next((path for path in paths if os.access(path, os.X_OK)), paths[0])
        os.execve(path, argv, request["environment"])
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.ENFILE):
            raise
        os.write(2, os.fsencode(f"{error.filename or argv[0]}: {error.strerror}\n"))
        os._exit(127 if error.errno == errno.ENOENT else 126)


def _kernel() -> list[int]:
    return [int(number) for number in os.uname().release.replace("-", ".").split(".")[:2]]


def _machine_tasks() -> int:
    with open("/proc/loadavg", "rb") as file:
        return int(file.read().split()[3].partition(b"/")[2])
