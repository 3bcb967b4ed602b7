"""Runs the kernels in kernels/ on Heddle and its peers in turn, and prints their times and Heddle's speed-up."""

import argparse
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNELS = sorted(path.stem for path in (HERE / "kernels").glob("*.cu"))


@dataclass
class Peer:
    """A program built from peers/, and how to start it."""

    name: str
    command: list[Path | str]
    environment: dict[str, str] = field(default_factory=dict)
    description: str = "did not run"

    def measure(self, kernel: str, milliseconds: float) -> float:
        """The median time of one round. Raises CalledProcessError if the result is wrong."""
        command = [*self.command, kernel, str(milliseconds)]
        output = subprocess.check_output(command, env=os.environ | self.environment, text=True)
        self.description, *times = output.splitlines()
        return statistics.median(map(float, times))


def opencl_peer(name: str, prefix: Path, build: Path) -> Peer:
    """The OpenCL runtime that is installed under `prefix`, as in a conda environment."""
    vendors = prefix.resolve() / "etc/OpenCL/vendors"
    if not vendors.is_dir():
        sys.exit(f"{name} is not installed: there is no {vendors}")
    path = f"{prefix.resolve() / 'bin'}:{os.environ['PATH']}"
    return Peer(name, [build / "bench/bench_opencl"], {"OCL_ICD_VENDORS": str(vendors), "PATH": path})


def measure(peers: list[Peer], kernel: str, rounds: int, milliseconds: float) -> list[float]:
    """Each peer's median over the rounds. They take turns at going first, so that drift favours none."""
    times: list[list[float]] = [[] for _ in peers]
    for first in range(rounds):
        for turn in range(len(peers)):
            index = (first + turn) % len(peers)
            times[index].append(peers[index].measure(kernel, milliseconds))
    return [statistics.median(each) for each in times]


def print_row(label: str, cells: list[str]) -> None:
    print(f"| {label:<14} |" + "".join(f" {cell:>12} |" for cell in cells), flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"any of {', '.join(KERNELS)} (default: all)")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="the build folder")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each peer (default: 3)")
    parser.add_argument("--milliseconds", type=float, default=300, help="timed in each turn (default: 300)")
    parser.add_argument("--alone", action="store_true", help="leave PoCL out")
    parser.add_argument(
        "--opencl", nargs=2, action="append", default=[], metavar=("NAME", "PREFIX"), help="add an OpenCL runtime"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.kernels) - set(KERNELS):
        parser.error(f"there is no kernel {min(unknown)}; the choices are {', '.join(KERNELS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    heddle = Peer("Heddle", [build / "bin/heddle", "run", "--quiet", "--", build / "bench/bench_cuda"])
    runtimes = ([] if arguments.alone else [("PoCL", HERE.parent / ".deps/pocl")]) + arguments.opencl
    others = [opencl_peer(name, Path(prefix), build) for name, prefix in runtimes]
    peers = [heddle, *others]

    headings = [f"{peer.name} ms" for peer in peers] + [f"vs {peer.name}" for peer in others]
    print_row("Kernel", headings)
    print_row("-" * 14, ["-" * 11 + ":"] * len(headings))
    speedups = []
    failed = False
    for kernel in arguments.kernels or KERNELS:
        try:
            times = measure(peers, kernel, arguments.rounds, arguments.milliseconds)
        except subprocess.CalledProcessError as error:
            print_row(kernel, [f"{Path(error.cmd[-3]).name} failed"])
            failed = True
            continue
        speedups.append([time / times[0] for time in times[1:]])
        print_row(kernel, [f"{time:.2f}" for time in times] + [f"{ratio:.2f}x" for ratio in speedups[-1]])
    if others and not failed:
        means = [statistics.geometric_mean(column) for column in zip(*speedups, strict=True)]
        print_row("Geometric mean", [""] * len(peers) + [f"{mean:.2f}x" for mean in means])

    print()
    for peer in peers:
        print(f"{peer.name}: {peer.description}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
