"""The fenced code blocks of the README and the docs."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class CodeBlock(NamedTuple):
    language: str
    source: str
    path: Path
    line_offset: int

    def run_python(self, namespace):
        """Run the block, with the page's line numbers in tracebacks."""
        exec(compile("\n" * self.line_offset + self.source, self.path, "exec"), namespace)


def read_code_blocks(path):
    text = path.read_text("utf-8")
    matches = list(re.finditer(r"^```(\w+)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE))
    fence_count = len(re.findall("```|~~~", text))
    assert fence_count == 2 * len(matches), f"{path} has an indented fence or one with no language"
    return [
        CodeBlock(match[1], match[2], path, text.count("\n", 0, match.start(2)))
        for match in matches
    ]
