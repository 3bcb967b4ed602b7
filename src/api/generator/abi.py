"""Reads a foreign ABI from its C headers, and the part of it that we implement from our sources."""

import argparse
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

NOTICE = "// Generated at build time by src/api/generator. Do not edit."


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: str

    def argument_names(self) -> list[str]:
        return [] if self.parameters in ("", "void") else re.findall(r"(\w+)\s*(?:\[\w*\])?\s*(?:,|$)", self.parameters)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """The options that every generator takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--compiler", required=True, help="a C compiler, used to preprocess")
    parser.add_argument("--language", default="c", help="what the headers are read as: c or c++")
    parser.add_argument("--include", type=Path, nargs="+", required=True, help="folders that hold the headers")
    parser.add_argument("--headers", nargs="+", required=True)
    parser.add_argument("--defines", nargs="*", default=[])
    parser.add_argument("--prefix", required=True, help="a regular expression for the start of the ABI's names")
    parser.add_argument("--sources", type=Path, nargs="*", default=[], help="files that define entry points")
    parser.add_argument("--output", type=Path, required=True)
    return parser


def header_lines(options: argparse.Namespace) -> list[str]:
    return [f"#define {name}" for name in options.defines] + [f"#include <{name}>" for name in options.headers]


def preprocess(options: argparse.Namespace) -> str:
    command = [options.compiler, "-E", "-P", "-w", "-x", options.language, "-"]
    command += [f"-I{folder}" for folder in options.include]
    source = "\n".join(["#define __attribute__(x)", *header_lines(options), ""])
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def declared_functions(text: str, prefix: str) -> dict[str, Function]:
    """The prototypes in preprocessed text. Inline definitions and typedefs are left out."""
    prototype = re.compile(rf"(?:extern )?([\w *]+?[ *])((?:{prefix})\w*) ?\((.*)\)")
    functions = {}
    for statement in text.replace('extern "C" {', "").split(";"):
        match = prototype.fullmatch(" ".join(statement.rpartition("}")[2].split()))
        if match and "{" not in statement.rpartition("}")[2] and not {"typedef", "return"} & set(match[1].split()):
            functions[match[2]] = Function(match[2], match[1].strip(), match[3].strip())
    return functions


def implemented_names(sources: Iterable[Path], prefix: str) -> set[str]:
    """The names defined with HEDDLE_API or HEDDLE_ALIAS, without their heddle_ prefix."""
    definition = re.compile(rf"^(?:HEDDLE_API\s[\w\s*]*?\bheddle_|HEDDLE_ALIAS\()((?:{prefix})\w*)", re.MULTILINE)
    return {name for source in sources for name in definition.findall(source.read_text())}


def write(path: Path, lines: Iterable[str]) -> None:
    """Leaves a file that would not change alone, so that nothing is rebuilt for it."""
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
