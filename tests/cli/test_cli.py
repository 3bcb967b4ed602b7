"""Tests of the heddle command and its loader, on a copy of the installation whose path holds a space."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["HEDDLE_BUILD"])

THEIRS = 'const char* owner(void) { return "theirs"; }'
OURS = """
#include <dlfcn.h>
const char* owner(void) { return "ours"; }
const char* displaced_owner(void) {
  void* real = dlopen("heddle-displaced:libprobe.so.3", RTLD_NOW);
  return real ? ((const char* (*)(void))dlsym(real, "owner"))() : "none";
}
"""
LINKED = """
#include <stdio.h>
const char* owner(void);
__attribute__((weak)) const char* displaced_owner(void);
int main(void) { printf("%s %s", owner(), displaced_owner ? displaced_owner() : "-"); }
"""
BY_DLOPEN = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
library.owner.restype = library.displaced_owner.restype = ctypes.c_char_p
print(library.owner().decode(), library.displaced_owner().decode(), end="")
"""


def compile_c(source: str, output: Path, *flags: str) -> None:
    subprocess.run(["gcc", "-xc", "-", "-xnone", "-o", output, *flags], input=source, text=True, check=True)


class CommandTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        home = cls.root / "my tools"
        for file in ("bin/heddle", "lib/heddle/libheddle_audit.so", "lib/heddle/libheddle_signals.so"):
            (home / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BUILD / file, home / file)
        cls.command = cls.root / "link"
        cls.command.symlink_to(home / "bin/heddle")

        cls.theirs = cls.root / "libprobe.so.3"
        shared = ("-shared", "-fPIC", "-Wl,-soname,libprobe.so.3")
        compile_c(THEIRS, cls.theirs, *shared)
        compile_c(OURS, home / "lib/heddle/libprobe.so.3", *shared)

    def heddle(self, *arguments: object, stdin: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HEDDLE_")}
        return subprocess.run(
            [self.command, *map(str, arguments)],
            input=stdin,
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )

    def linked_program(self, *flags: str) -> Path:
        program = self.root / "linked"
        compile_c(LINKED, program, "-fPIC", str(self.theirs), f"-Wl,--disable-new-dtags,-rpath,{self.root}", *flags)
        return program

    def test_passes_arguments_streams_and_status_through(self) -> None:
        script = 'cat; printf "<%s>" "$@"; exit 42'
        for separator in (["--"], []):
            result = self.heddle("run", "-q", *separator, "sh", "-c", script, "sh", "--help", "", "--", stdin="in")
            self.assertEqual((result.stdout, result.stderr, result.returncode), ("in<--help><><-->", "", 42))

    def test_dies_of_the_programs_signal(self) -> None:
        self.assertEqual(self.heddle("run", "--", "sh", "-c", "kill -TERM $$").returncode, -signal.SIGTERM)

    def test_names_a_program_that_cannot_start(self) -> None:
        for program, status in (("no-such-program", 127), (self.root, 126)):
            result = self.heddle("run", "--", program)
            self.assertEqual(result.returncode, status)
            self.assertIn(f"cannot run '{program}'", result.stderr)

    def test_says_the_device_once(self) -> None:
        result = self.heddle("run", "--device", "cpu", "--", self.command, "run", "--", "true")
        self.assertRegex(result.stderr, r"\Aheddle: running on device cpu: .*\n\Z")

    def test_refuses_bad_devices_and_settings(self) -> None:
        for options, variables, cause in (
            (["--device", "tpu"], {}, "no device 'tpu'"),
            ([], {"HEDDLE_CPU_ISA": "mmx"}, "HEDDLE_CPU_ISA"),
            ([], {"HEDDLE_CPU_THREADS": "many"}, "HEDDLE_CPU_THREADS"),
        ):
            result = self.heddle("run", *options, "--", "echo", "ran", **variables)
            self.assertEqual((result.stdout, result.returncode), ("", 1))
            self.assertIn(cause, result.stderr)

    def test_refuses_bad_usage(self) -> None:
        for arguments in ([], ["run"], ["run", "--"], ["run", "--device"], ["run", "--what", "true"], ["walk"]):
            self.assertEqual(self.heddle(*arguments).returncode, 2, arguments)

    def test_info_lists_the_cpu(self) -> None:
        info = json.loads(self.heddle("info", "--json", HEDDLE_CPU_THREADS="3", HEDDLE_CPU_ISA="avx2").stdout)
        (device,) = info["devices"]
        self.assertEqual((device["kind"], device["multiprocessors"], device["isa"]), ("cpu", 3, "AVX2"))
        self.assertIn(device["name"], self.heddle("info").stdout)
        self.assertEqual(self.heddle("--version").stdout, f"heddle {info['version']}\n")

    def test_ours_wins_over_rpath_in_a_child_process(self) -> None:
        program = self.linked_program()
        self.assertEqual(subprocess.check_output([program], text=True), "theirs -")
        self.assertEqual(self.heddle("run", "--", "sh", "-c", f"{program}; true").stdout, "ours theirs")

    def test_ours_wins_in_dlopen(self) -> None:
        for name, expected in ((self.theirs, "ours theirs"), ("libprobe.so.3.1.4", "ours none")):
            self.assertEqual(self.heddle("run", "--", sys.executable, "-c", BY_DLOPEN, name).stdout, expected)

    def test_sanitised_programs_start(self) -> None:
        for sanitizer in ("address", "thread", "leak"):
            with self.subTest(sanitizer):
                program = self.linked_program(f"-fsanitize={sanitizer}")
                if subprocess.run([program], capture_output=True, check=False).returncode != 0:
                    self.skipTest("this sanitiser does not run on this system")
                result = self.heddle("run", "--quiet", "--", "sh", "-c", f"{program} || echo failed")
                self.assertEqual((result.stdout, result.stderr), ("ours theirs", ""))


if __name__ == "__main__":
    unittest.main()
