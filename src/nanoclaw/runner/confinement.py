"""What the relay and the fork server do to themselves before a runner starts, and what the relay checks around it."""

import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from nanoclaw.protocol import layout
from nanoclaw.protocol.tunnel import NOT_ISOLATED

CLONE_NEWUSER = 0x10000000
SET_DUMPABLE, SET_SECCOMP, DROP_BOUNDING_CAPABILITY, SET_NO_NEW_PRIVILEGES, SECCOMP_FILTER = 4, 22, 24, 38, 2
SET_NAME, SET_CHILD_SUBREAPER = 15, 36
CAPABILITY_VERSION = 0x20080522
GET_INTERFACE_FLAGS, UP, LOOPBACK = 0x8913, 0x1, 0x8
POLICY_SECONDS = 4
CONNECT_SECONDS = 1.2  # A first packet that is lost is sent again after one.

libc = ctypes.CDLL(None, use_errno=True)


def refuse_network() -> None:
    """Exit if any interface but loopback is up. Some kernels put idle tunnel devices into every namespace."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as asker:
        for _, name in socket.if_nameindex():
            answer = fcntl.ioctl(asker, GET_INTERFACE_FLAGS, struct.pack("16s24x", name.encode()))
            if struct.unpack_from("H", answer, 16)[0] & (UP | LOOPBACK) == UP:
                sys.exit(f"the sandbox has the network interface {name}, and must have none")


def refuse_reach(places: Sequence[tuple[str, int]]) -> None:
    """Exit if one of these addresses can be connected to. A network plug-in may need a moment to cut a new pod off."""
    deadline = time.monotonic() + POLICY_SECONDS
    while reached := _reached(places):
        if time.monotonic() > deadline:
            sys.exit(f"{NOT_ISOLATED} {reached}")
        time.sleep(0.5)


def _reached(places: Sequence[tuple[str, int]]) -> str:
    with ExitStack() as stack:
        waiting = {}
        for address, port in places:
            attempt = stack.enter_context(socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET))
            attempt.setblocking(False)
            if attempt.connect_ex((address, port)) in (0, errno.EINPROGRESS):
                waiting[attempt] = f"{address} port {port}"
        while waiting and (done := select.select([], list(waiting), [], CONNECT_SECONDS)[1]):
            if not done[0].getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                return waiting[done[0]]
            del waiting[done[0]]
    return ""


def become(uid: int, gid: int) -> None:
    """Give up being root."""
    _drop_capabilities()
    os.setgroups([])
    os.setgid(gid)
    os.setuid(uid)
    _prctl(SET_DUMPABLE, 1)  # Or `confine` could not write this process's id maps.


def confine(uid: int) -> None:
    """Appear as `uid`, and take on the system call filter. We run as whoever owns the mounts."""
    if (user := os.getuid()) != uid:
        maps = {"setgroups": "deny", "uid_map": f"{uid} {user} 1", "gid_map": f"{uid} {os.getgid()} 1"}
        if libc.unshare(CLONE_NEWUSER):
            sys.exit(f"no user namespace in the container: {os.strerror(ctypes.get_errno())}")
        for name, content in maps.items():
            if (path := Path("/proc/self", name)).exists():  # gVisor has no `setgroups`.
                path.write_text(content)
        _drop_capabilities()
    steps = Path(layout.RUNTIME, "seccomp", os.uname().machine).read_bytes()
    buffer = ctypes.create_string_buffer(steps)
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps) // 8, ctypes.addressof(buffer)))
    _prctl(SET_NO_NEW_PRIVILEGES, 1)
    # A process that is not dumpable keeps its memory and its descriptors from others of the same user.
    if _prctl(SET_SECCOMP, SECCOMP_FILTER, ctypes.addressof(program)) or _prctl(SET_DUMPABLE, 0):
        sys.exit(f"no system call filter in the container: {os.strerror(ctypes.get_errno())}")


def join(namespaces: Sequence[int]) -> None:
    """Enter a sandbox's namespaces, and keep none of the capabilities that a user namespace gives to whoever enters."""
    for namespace in namespaces:
        if libc.setns(namespace, 0):
            sys.exit(f"cannot join the sandbox: {os.strerror(ctypes.get_errno())}")
    _drop_capabilities()
    if libc.capset(ctypes.create_string_buffer(struct.pack("Ii", CAPABILITY_VERSION, 0)), bytes(24)):
        sys.exit(f"cannot give up capabilities: {os.strerror(ctypes.get_errno())}")


def adopt_orphans() -> None:
    _prctl(SET_CHILD_SUBREAPER, 1)


def rename(name: bytes) -> None:
    libc.prctl(SET_NAME, name, 0, 0, 0)


def _drop_capabilities() -> None:
    for capability in range(64):
        _prctl(DROP_BOUNDING_CAPABILITY, capability)


def _prctl(*arguments: int) -> int:
    return int(libc.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])))
