"""Prints the CPU that looking for servers takes, in ms/s, after the first search: search.py SECONDS"""

import sys
import time

from jettop.workloads.servers.machine import ThisMachine
from jettop.workloads.servers.origin import Servers

servers, seconds = Servers(ThisMachine(), None, 1.0), float(sys.argv[1])
servers.wait()
before = time.process_time()
time.sleep(seconds)
print(1000 * (time.process_time() - before) / seconds)
