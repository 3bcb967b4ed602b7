"""Tests of `heddle precompile` and `heddle cache`, and of what a terminal shows while kernels compile."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["HEDDLE_BUILD"])
HEDDLE = BUILD / "bin/heddle"
COMPILER = BUILD / "lib/heddle/heddle-compiler"
SAMPLES = BUILD / "tests/cli"

# Arguments: a PTX file, a kernel, and the x and y of its block.
LAUNCH = """
import ctypes, sys
cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
sys.exit(
    cuda.cuInit(0)
    or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    or cuda.cuCtxSetCurrent(context)
    or cuda.cuModuleLoad(ctypes.byref(module), sys.argv[1].encode())
    or cuda.cuModuleGetFunction(ctypes.byref(kernel), module, sys.argv[2].encode())
    or cuda.cuLaunchKernel(kernel, 1, 1, 1, int(sys.argv[3]), int(sys.argv[4]), 1, 0, None, None, None)
    or cuda.cuCtxSynchronize()
)
"""


def kernel(name: str, body: str = "", directive: str = "") -> str:
    return f".visible .entry {name}() {directive}\n{{\n{body}\nret;\n}}\n"


def read_terminal(terminal: int, until: str | None = None) -> str:
    """Reads until the text has appeared, or else until the program has ended."""
    text = ""
    with contextlib.suppress(OSError):
        while (until is None or until not in text) and (data := os.read(terminal, 4096)):
            text += data.decode()
    return text


class CacheCommandsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("HEDDLE_")}
        self.environment |= {"HEDDLE_CACHE_DIR": str(self.root / "cache"), "TERM": "xterm"}

    def ptx(self, name: str, *kernels: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(".version 8.0\n.target sm_90a\n.address_size 64\n" + "".join(kernels))
        return path

    def heddle(self, *arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
        command = [HEDDLE, *map(str, arguments)]
        return subprocess.run(command, env=self.environment | variables, capture_output=True, text=True, check=False)

    def assert_json(self, arguments: list[object], status: int = 0, **expected: object) -> Any:
        result = self.heddle(*arguments, "--json")
        self.assertEqual(result.returncode, status, result.stderr)
        answer = json.loads(result.stdout)
        self.assertEqual({name: answer[name] for name in expected}, expected)
        return answer

    def on_terminal(self, *arguments: object, **variables: str) -> tuple[subprocess.Popen[bytes], int]:
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        command = [HEDDLE, *map(str, arguments)]
        process = subprocess.Popen(command, env=self.environment | variables, stdout=theirs, stderr=theirs)
        self.addCleanup(process.kill)
        os.close(theirs)
        return process, ours

    def test_a_precompiled_program_compiles_nothing(self) -> None:
        path = self.ptx("a.ptx", kernel("first"), kernel("fixed", directive=".reqntid 8, 8"))
        self.assert_json(["precompile", "--dry-run", path], kernels=2, pending=2, compiled=0)
        self.assert_json(["precompile", path], modules=1, compiled=2, cached=0)
        self.assert_json(["precompile", path], compiled=0, cached=2)
        for launch in (("first", 64, 1), ("first", 5, 3), ("fixed", 8, 8)):
            result = self.heddle("run", "-q", sys.executable, "-c", LAUNCH, path, *launch, HEDDLE_LOG="compile")
            self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assert_json(["cache"], kernels=3)

    def test_filters_by_either_spelling_of_a_name(self) -> None:
        path = self.ptx("a.ptx", kernel("_ZN4maps3addEv"), kernel("other"), kernel("third"))
        self.assert_json(["precompile", "-k", "maps::add", "--block", "64", path], kernels=1, compiled=1)
        self.assert_json(["precompile", "-n", "-k", "4maps", "-k", "oth", "-b", "64", path], cached=1, pending=1)
        self.assert_json(["precompile", "-k", "absent", path], status=1, kernels=0)

    def test_groups_failures_by_cause_and_goes_on(self) -> None:
        hopper = "wgmma.fence.sync.aligned;"
        path = self.ptx("a.ptx", kernel("one", hopper), kernel("good"), kernel("two", "\n" + hopper))
        (failure,) = self.assert_json(["precompile", path], status=1, compiled=1, failed=2)["failures"]
        self.assertEqual(failure["kernels"], ["one", "two"])
        self.assertRegex(failure["cause"], "^wgmma")
        self.assertRegex(self.heddle("precompile", path).stdout, r"1 already cached, 2 failed\n +2  wgmma")

    def test_searches_a_folder(self) -> None:
        folder = self.root / "app"
        nested = self.ptx("app/deep/a.ptx", kernel("first"))
        (folder / "link.ptx").symlink_to(nested)
        (folder / "notes.txt").write_text("not code")
        (folder / "empty").touch()
        (folder / "plain").symlink_to(sys.executable)
        (folder / "loop").symlink_to(folder)
        for name, source in (("app", "with_ptx.o"), ("old", "without_ptx.o")):
            (folder / name).symlink_to(SAMPLES / source)
        answer = self.assert_json(["precompile", "-n", folder], modules=2, pending=2, errors=[])
        self.assertEqual(list(answer["modules_without_ptx"]), [str(folder / "old")])

    def test_names_what_is_wrong(self) -> None:
        good = self.ptx("a.ptx", kernel("first"))
        for arguments, variables, cause in (
            ([self.root / "absent"], {}, "no file or folder"),
            ([self.ptx("bad.ptx", "{")], {}, "bad.ptx"),
            ([sys.executable], {}, "no CUDA code"),
            ([SAMPLES / "without_ptx.o"], {}, "holds no PTX"),
            (["--block", "wide", good], {}, "--block needs"),
            ([good], {"HEDDLE_CACHE_SIZE": "1K"}, "did not keep 1 kernel"),
            ([good], {"HEDDLE_COMPILER": str(self.root / "absent")}, "cannot start"),
        ):
            result = self.heddle("precompile", *arguments, **variables)
            self.assertEqual(result.returncode, 1, cause)
            self.assertIn(cause, result.stderr)
        for arguments in (["precompile"], ["cache", "burn"]):
            self.assertEqual(self.heddle(*arguments).returncode, 2)

    def test_shows_a_bar_and_resumes_after_an_interrupt(self) -> None:
        path = self.ptx("a.ptx", *(kernel(f"k{number}") for number in range(2000)))
        # A shell starts background jobs with SIGINT ignored, and the command would inherit that.
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        process, terminal = self.on_terminal("precompile", "-b", "32", path)
        self.assertRegex(read_terminal(terminal, "/2000 kernels, "), r"Compiling \[[# ]+\] [1-9]\d*/2000")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), -signal.SIGINT)
        kept = self.assert_json(["cache"])["kernels"]
        self.assertGreater(kept, 0)
        self.assert_json(["precompile", "-n", "-b", "32", path], cached=kept, pending=2000 - kept)

    def test_a_run_says_on_a_terminal_that_it_is_compiling(self) -> None:
        gate = self.root / "gate"
        held = self.root / "held-compiler"
        held.write_text(f'#!/bin/sh\nuntil [ -e "{gate}" ]; do sleep 0.1; done\nexec "{COMPILER}" "$@"\n')
        held.chmod(0o755)
        self.addCleanup(gate.touch)
        launch = (sys.executable, "-c", LAUNCH, self.ptx("a.ptx", kernel("first")), "first", 1, 1)
        process, terminal = self.on_terminal("run", *launch, HEDDLE_COMPILER=str(held))
        self.assertIn("compiling kernels", read_terminal(terminal, "compiling kernels"))
        gate.touch()
        self.assertEqual(process.wait(), 0)

    def test_clears_only_its_own_files(self) -> None:
        self.assert_json(["cache"], path=str(self.root / "cache"), kernels=0, bytes=0, limit_bytes=4 << 30)
        self.assert_json(["precompile", "-b", "any", self.ptx("a.ptx", kernel("first"))], compiled=1)
        self.assertRegex(self.heddle("cache").stdout, r"Kernels +1\n")
        foreign = self.root / "cache/notes.txt"
        foreign.write_text("mine")
        self.assertRegex(self.heddle("cache", "clear").stdout, "^Removed 1 kernel ")
        self.assert_json(["cache", "show"], kernels=0, bytes=0)
        self.assertTrue(foreign.exists())


if __name__ == "__main__":
    unittest.main()
