"""The process does not exit in the middle of a kernel's compilation."""

import subprocess
import sys

SCRIPT = """
import threading, time
from numba.core.compiler_lock import global_compiler_lock
from curvekin.analyses.warmup import finish_compilation_at_exit

def compile_slowly():
    with global_compiler_lock:
        started.set()
        time.sleep(1.5)
        print("compiled", flush=True)

started = threading.Event()
finish_compilation_at_exit()
threading.Thread(target=compile_slowly, daemon=True).start()
started.wait()
"""


def test_exit_waits_for_a_compiling_daemon_thread():
    command = sys.executable, "-c", SCRIPT
    process = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (process.returncode, process.stdout, process.stderr) == (0, "compiled\n", "")
