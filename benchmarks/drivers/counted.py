"""counted.py ENGINE SECONDS: run an engine 50 times a second, in the tests' stand-in for TensorRT."""

import sys
import time
from pathlib import Path

import tensorrt as trt

path, seconds = Path(sys.argv[1]), int(sys.argv[2])
path.write_bytes(trt.plan({"x": [4, 8]}, weights=path.name))
with open(path, "rb") as file:
    engine = trt.Runtime(trt.Logger()).deserialize_cuda_engine(file.read())
context = engine.create_execution_context()
for _ in range(50 * seconds):
    context.execute_v2([])
    time.sleep(0.02)
