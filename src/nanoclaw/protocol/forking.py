"""What the host sends the fork server's waiter, which `runner/forker.py` describes.

One byte carries the descriptors: standard input, output and error, the socket for the runner's exit status, and the
NAMESPACES. Then `{"workdir": ..., "variables": {...}}` follows, up to the end of the stream.
"""

OWNER = "owner"  # The user namespace that owns the others. The sandbox's own lies within it, and can make no more.
NAMESPACES = (OWNER, "mnt", "pid", "net", "ipc", "uts", "cgroup", "user")  # In the order in which they are joined.
