"""idle.py COMMAND...: become COMMAND, on the fake board with its GPU's load held at zero."""

import os
import sys
from pathlib import Path

load = Path("/sys/devices/platform/gpu.0/load")
if not os.path.samefile(load, f"/run/board{load}"):
    sys.exit("this is not the fake board")
load.unlink()  # the board goes on writing to the old file
load.write_text("0\n")
os.execvp(sys.argv[1], sys.argv[1:])
