"""Ending a child process and all that it started, even after the battle that owns it was killed outright.

Run as a script with the child's id, this waits on a pipe whose other end only the battle holds. The system closes that
end however the battle dies. It imports nothing of tankppo, so that it starts at once and stays small.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

GRACE_SECONDS = 10.0  # A learning bot saves when it is told to stop.


def stop_tree(pid: int, force: bool) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/PID", str(pid), "/T", "/F"], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)


def is_tree_alive(pid: int) -> bool:
    """Whether anything that the child started still runs. Windows cannot tell."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, 0)
            return True
    return False


def _keep_watch(pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdin.buffer.read()
    stop_tree(pid, force=False)
    deadline = time.monotonic() + GRACE_SECONDS
    while is_tree_alive(pid):
        if time.monotonic() > deadline:
            stop_tree(pid, force=True)
            return
        time.sleep(0.05)


if __name__ == "__main__":
    _keep_watch(int(sys.argv[1]))
