"""Compares cuda with cpu on PyTorch's operator database, in float32. Run it under `heddle run`.

Operators run in a child process, which is replaced after a crash, a hang or a sticky error. Those that have a result
in the folder are skipped, so the same command resumes. The exit status is 1 if any is wrong, crashes or hangs.
"""

import argparse
import fnmatch
import re
import signal
import subprocess
import sys
import tempfile
import time
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import results
from results import CRASH, HANG, OUTCOMES, WRONG, Result

HERE = Path(__file__).resolve().parent


class Worker:
    def __init__(self, scratch: Path, samples: int) -> None:
        self.log = scratch / "output"
        self.pipe, far_end = Pipe()
        command = [sys.executable, HERE / "worker.py", str(far_end.fileno()), scratch / "watch.so", str(samples)]
        with self.log.open("ab") as log, far_end:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, pass_fds=[far_end.fileno()])
        try:
            self.operators: list[str] = self.pipe.recv()
        except EOFError:
            sys.exit(f"the worker did not start:\n{self.log.read_text(errors='replace')}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def answer(self, name: str, timeout: float) -> tuple[Result, bool]:
        """Also says whether the worker can go on."""
        try:
            self.pipe.send(name)
            if not self.pipe.poll(timeout):
                return Result(name, HANG, f"no answer in {timeout:.0f} s"), False
            answer: Any = self.pipe.recv()
            return answer
        except (EOFError, ConnectionError):
            status = self.process.wait()
            return Result(name, CRASH, signal.strsignal(-status) if status < 0 else f"exit status {status}"), False

    def check(self, name: str, timeout: float) -> Result:
        self.log.write_bytes(b"")
        start = time.monotonic()
        result, healthy = self.answer(name, timeout)
        result.seconds = round(time.monotonic() - start, 1)
        if not healthy:
            self.stop()
        output = self.log.read_text(errors="replace")
        result.libraries = sorted(set(re.findall(r"operator uses (\w+)", output)))
        if result.message and (said := re.search(r"^heddle: (kernel \S+: )?(.*)", output, re.MULTILINE)):
            result.message += f" (Heddle: {said[2][:200]})"
        return result


def run(options: argparse.Namespace, scratch: Path) -> None:
    subprocess.run(["cc", "-shared", "-fPIC", HERE / "library_watch.c", "-o", scratch / "watch.so"], check=True)
    worker = Worker(scratch, options.samples)
    try:
        for pattern in options.operators:
            if not fnmatch.filter(worker.operators, pattern):
                sys.exit(f"no operator matches {pattern}")
        chosen = [name for name in worker.operators if any(fnmatch.fnmatch(name, each) for each in options.operators)]
        shard, shards = options.shard
        done = {name for name, result in results.load(options.results).items() if result.outcome not in options.again}
        pending = [name for name in chosen[shard - 1 :: shards] if name not in done]
        for number, name in enumerate(pending, 1):
            if worker.process.poll() is not None:
                worker = Worker(scratch, options.samples)
            result = worker.check(name, options.timeout)
            result.save(options.results)
            notes = " ".join([*(f"[{each}]" for each in result.libraries + result.methods), result.message])
            print(f"{number}/{len(pending)} {name}: {result.outcome}, {result.seconds} s {notes}", file=sys.stderr)
    finally:
        worker.stop()


def shard(text: str) -> tuple[int, int]:
    index, count = map(int, text.split("/"))
    if not 1 <= index <= count:
        raise ValueError
    return index, count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", default=["*"], metavar="OPERATOR", help="names, or patterns: 'fft.*'")
    parser.add_argument("--results", type=Path, default=HERE.parents[2] / "build/operators", help="the folder")
    parser.add_argument("--shard", type=shard, default=(1, 1), metavar="I/N", help="one part, as in 1/2 and 2/2")
    parser.add_argument("--samples", type=int, default=4, help="for each operator (default: 4)")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for each operator (default: 600)")
    parser.add_argument("--again", action="append", default=[], choices=OUTCOMES, help="repeat those with this outcome")
    parser.add_argument("--report", action="store_true", help="run nothing, and print the tables")
    options = parser.parse_args()

    if not options.report:
        options.results.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            run(options, Path(scratch))
    known = list(results.load(options.results).values())
    print(results.report(known), end="")
    return int(any(result.outcome in (WRONG, CRASH, HANG) for result in known))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command resumes")
