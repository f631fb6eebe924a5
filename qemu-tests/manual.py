"""Reads the README and the pages of docs/: their examples, code spans and links."""

import re
from typing import Iterator, List, NamedTuple

from harness import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
INDENTED = re.compile(r"(?<=\n\n)(?:    .*\n)+")


class Example(NamedTuple):
    command: str
    shown: List[str]  # the lines of output that the page gives


def prose(page: str) -> str:
    return INDENTED.sub("", FENCED.sub("", (ROOT / page).read_text()))


def spans(page: str) -> List[str]:
    """What stands between backquotes."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def links(page: str) -> List[str]:
    return re.findall(r"\]\(([^)]+)\)", prose(page))


def anchors(page: str) -> List[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def examples(page: str) -> Iterator[Example]:
    """The commands of its blocks that run bareperf, in order."""
    text = (ROOT / page).read_text()
    for block in re.finditer(f"{FENCED.pattern}|(?-s:{INDENTED.pattern})", text, FENCED.flags):
        if block[1] not in (None, "", "sh", "console"):
            continue
        lines = re.sub(r"\\\n +", "", block[2] or block[0])
        if lines.startswith("$ "):
            turns = [turn.splitlines() for turn in re.split(r"^\$ ", lines, flags=re.M)[1:]]
        else:
            turns = [[line.strip()] for line in lines.splitlines()]
        yield from (Example(line, shown) for line, *shown in turns if line.startswith("bareperf "))
