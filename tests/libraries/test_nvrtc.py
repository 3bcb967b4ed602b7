"""Under `heddle run`: test_nvrtc.py NVIDIA'S_LIBRARY HEDDLE."""

import ctypes
import os
import subprocess
import sys
import tempfile
import unittest
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

from support import start_driver

LIBRARY, HEDDLE = sys.argv[1:3]
SOURCE = b"template <int N> __global__ void fill(int* out) { out[threadIdx.x] = N * threadIdx.x + ADDED; }"
COMPILATION_ERROR = 6
WITHOUT_LIBRARY = """
import ctypes, sys
nvrtc = ctypes.CDLL(sys.argv[1])
nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
print(nvrtc.nvrtcVersion(None, None), nvrtc.nvrtcCompileProgram(None, 0, None), nvrtc.nvrtcGetErrorString(11))
"""

nvrtc = ctypes.CDLL(LIBRARY)


class NvrtcTest(unittest.TestCase):
    def compile(self, *options: bytes, result: int = 0) -> c_void_p:
        program = c_void_p()
        self.assertEqual(nvrtc.nvrtcCreateProgram(byref(program), SOURCE, b"fill.cu", 0, None, None), 0)
        self.addCleanup(nvrtc.nvrtcDestroyProgram, byref(program))
        self.assertEqual(nvrtc.nvrtcAddNameExpression(program, b"fill<3>"), 0)
        self.assertEqual(nvrtc.nvrtcCompileProgram(program, len(options), (c_char_p * len(options))(*options)), result)
        return program

    def output(self, program: c_void_p, kind: str) -> bytes:
        size = c_size_t()
        self.assertEqual(nvrtc[f"nvrtcGet{kind}Size"](program, byref(size)), 0)
        buffer = ctypes.create_string_buffer(size.value)
        self.assertEqual(nvrtc[f"nvrtcGet{kind}"](program, buffer), 0)
        return buffer.raw

    def test_machine_code_is_ptx_for_each_spelling(self) -> None:
        for options in ([b"-arch=sm_86"], [b"--gpu-architecture=sm_86"], [b"-arch", b"sm_86"], [b"-arch=compute_86"]):
            with self.subTest(options):
                program = self.compile(b'-DADDED=sizeof("sm_")', *options)
                self.assertIn(b".target sm_86", self.output(program, "CUBIN"))
                self.assertEqual(self.output(program, "CUBIN"), self.output(program, "PTX"))

    def test_the_result_runs(self) -> None:
        program = self.compile(b"-arch=sm_86", b'-DADDED=sizeof("sm_")')
        cuda = start_driver()
        name, module, function, memory = c_char_p(), c_void_p(), c_void_p(), c_void_p()
        self.assertEqual(nvrtc.nvrtcGetLoweredName(program, b"fill<3>", byref(name)), 0)
        self.assertEqual(cuda.cuModuleLoadData(byref(module), self.output(program, "CUBIN")), 0)
        self.assertEqual(cuda.cuModuleGetFunction(byref(function), module, name), 0)
        self.assertEqual(cuda.cuMemAllocHost_v2(byref(memory), c_size_t(16)), 0)
        parameters = (c_void_p * 1)(ctypes.addressof(memory))
        self.assertEqual(cuda.cuLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, None, parameters, None), 0)
        self.assertEqual(cuda.cuCtxSynchronize(), 0)
        self.assertEqual(ctypes.cast(memory, ctypes.POINTER(c_int))[:4], [4, 7, 10, 13])

    def test_errors_are_those_of_the_real_library(self) -> None:
        self.assertIn(b"ADDED", self.output(self.compile(b"-arch=sm_86", result=COMPILATION_ERROR), "ProgramLog"))
        nvrtc.nvrtcGetErrorString.restype = c_char_p
        self.assertEqual(nvrtc.nvrtcGetErrorString(COMPILATION_ERROR), b"NVRTC_ERROR_COMPILATION")

    def test_a_missing_library_is_named_once(self) -> None:
        with tempfile.TemporaryDirectory() as empty:
            command = [sys.executable, "-c", WITHOUT_LIBRARY, f"{empty}/libnvrtc.so.12"]
            done = subprocess.run(command, capture_output=True, text=True, check=True)
        self.assertRegex(done.stdout, "^11 11 .*libnvrtc.so.12 was not found")
        self.assertEqual(done.stderr.count("libnvrtc.so.12 was not found"), 1)

    def test_pytorch_gets_a_cache_of_its_own(self) -> None:
        def seen(cache: str, variable: str) -> str:
            environment = {**os.environ, "HEDDLE_CACHE_DIR": cache, "PYTORCH_KERNEL_CACHE_PATH": "/from/a/gpu"}
            return subprocess.check_output([HEDDLE, "run", "printenv", variable], env=environment, text=True).strip()

        with tempfile.TemporaryDirectory() as cache:
            self.assertEqual(seen(cache, "PYTORCH_KERNEL_CACHE_PATH"), f"{cache}/pytorch")
            self.assertTrue(Path(cache, "pytorch").is_dir())
            Path(cache, "file").touch()
            self.assertEqual(seen(f"{cache}/file/unwritable", "USE_PYTORCH_KERNEL_CACHE"), "0")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
