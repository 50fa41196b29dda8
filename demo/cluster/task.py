"""One stock TensorFlow server: task.py INDEX ADDRESS... It ends when its standard input does."""

import contextlib
import os
import socket
import sys

import tensorflow as tf


def keep_to_loopback():
    """TensorFlow listens on every interface, whatever its address says. Linux can confine a socket afterwards."""
    confined = 0
    for descriptor in os.listdir("/proc/self/fd") if sys.platform == "linux" else []:
        with contextlib.suppress(OSError), socket.fromfd(int(descriptor), socket.AF_INET6, socket.SOCK_STREAM) as own:
            if own.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                own.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
                confined += 1
    if not confined:
        print("This task listens on every interface, with no authentication.", file=sys.stderr)


index, *addresses = sys.argv[1:]
server = tf.distribute.Server({"worker": addresses}, job_name="worker", task_index=int(index))
keep_to_loopback()
sys.stdin.read()
# A server cannot be shut down cleanly.
os._exit(0)
