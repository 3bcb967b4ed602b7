"""A fault in a kernel and one in the host each reach their own handler, under Python's faulthandler."""

import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path

HEDDLE = Path(os.environ["HEDDLE_BUILD"]) / "bin/heddle"

PROGRAM = """
import ctypes, faulthandler, resource, sys

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
PTX = b'''
.version 8.0
.target sm_75
.address_size 64
.visible .entry store(.param .u64 address) {
  .reg .u64 a;
  ld.param.u64 a, [address];
  st.global.u64 [a], a;
  ret;
}'''

def store(address):
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(address))
    assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0
    print(cuda.cuCtxSynchronize(), flush=True)

if sys.argv[1] == "before":
    faulthandler.enable()
good = ctypes.c_uint64()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuModuleLoadData(ctypes.byref(module), PTX) == 0
assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"store") == 0
assert cuda.cuMemAlloc_v2(ctypes.byref(good), ctypes.c_size_t(8)) == 0
store(good)
faulthandler.enable()
store(ctypes.c_uint64(64))
ctypes.string_at(64)
"""


class FaultHandlerTest(unittest.TestCase):
    def test_enabled_before_or_after_the_first_launch(self) -> None:
        for when in ("before", "after"):
            with self.subTest(when):
                command = [HEDDLE, "run", "--", sys.executable, "-c", PROGRAM, when]
                result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
                self.assertEqual(result.stdout, "0\n700\n", result.stderr)
                self.assertIn("kernel store, block (0,0,0): illegal address 0x40", result.stderr)
                self.assertEqual(result.stderr.count("Fatal Python error: Segmentation fault"), 1)
                self.assertEqual(result.returncode, -signal.SIGSEGV)


if __name__ == "__main__":
    unittest.main()
