"""Gives each uncompressed PTX module in some programs to a command: compile_embedded.py PROGRAM... -- COMMAND..."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    split = sys.argv.index("--")
    tool, *flags = sys.argv[split + 1 :]
    for program in sys.argv[1:split]:
        modules = re.findall(rb"\.version \d[^\0]+\.entry[^\0]+", Path(program).read_bytes())
        assert modules, f"{program} holds no uncompressed PTX"
        for module in modules:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "module.ptx").write_bytes(module)
                subprocess.run([tool, "module.ptx", *flags], cwd=folder, check=True)


if __name__ == "__main__":
    main()
