"""Runs clang-tidy on the given sources, apart from those that have passed since their object was last built."""

import argparse
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIGURATION = Path(__file__).resolve().parent.parent / ".clang-tidy"


def find_objects(build: Path) -> dict[Path, Path]:
    objects = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        objects[Path(entry["file"]).resolve()] = Path(entry["directory"], words[words.index("-o") + 1])
    return objects


def check(source: Path, built: Path | None, build: Path) -> bool:
    """The build tool remakes an object when any of its headers changes, so a newer stamp means nothing has."""
    stamp = None
    if built is not None and built.exists():
        stamp = built.with_suffix(".tidy")
        changed = max(path.stat().st_mtime for path in (source, built, CONFIGURATION))
        if stamp.exists() and stamp.stat().st_mtime > changed:
            return True
    result = subprocess.run(["clang-tidy-22", "-p", build, "--quiet", source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    elif stamp is not None:
        stamp.touch()
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a build folder that is up to date")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    objects = find_objects(arguments.build)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        checks = [pool.submit(check, path, objects.get(path.resolve()), arguments.build) for path in arguments.sources]
    return 0 if all(each.result() for each in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
