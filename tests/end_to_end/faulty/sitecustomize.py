"""On a worker's PYTHONPATH, this makes opening certain files crash or hang the extraction, or find the disk full."""

import errno
import os
import signal
import sys
import time
import traceback


def _is_extracting():
    return any(frame.f_code.co_qualname == "Stages.extract" for frame, _ in traceback.walk_stack(sys._getframe()))


def _on_open(event, arguments):
    if event == "open" and _is_extracting():
        if str(arguments[0]).endswith("crashes.mp4"):
            signal.raise_signal(signal.SIGSEGV)
        if str(arguments[0]).endswith("killed.mp4"):
            os.kill(os.getpid(), signal.SIGKILL)
        if str(arguments[0]).endswith("hangs.mp4"):
            time.sleep(3600)
        if ".drafts" in str(arguments[0]) and os.environ.get("DISK_IS_FULL"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


sys.addaudithook(_on_open)
