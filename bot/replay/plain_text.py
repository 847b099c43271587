"""A comment's Markdown as wrapped text, so that a terminal shows what GitHub would."""

import textwrap
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_PARSER = MarkdownIt("commonmark").enable("table")


def plain_lines(markdown: str, width: int, *, whole: bool = True) -> list[str]:
    """Leaves out graphs and all from the first fold on. Without `whole`, gives only the first finding."""
    lines: list[str] = []
    # The hidden marker, the heading and the line under it say what the status says.
    for block in SyntaxTreeNode(_PARSER.parse(markdown)).children[0 if whole else 3 :]:
        is_fold = block.type == "html_block" and block.content.startswith(("<details", "<sub"))
        if is_fold or (not whole and lines and block.type in ("heading", "table")):
            break
        if shown := list(_block(block, width)):
            lines += ["", *shown] if lines and block.type in ("heading", "table") else shown
    return lines


def _block(node: SyntaxTreeNode, width: int) -> Iterator[str]:
    if node.type in ("paragraph", "heading"):
        yield from textwrap.wrap(_words(node), width, break_long_words=False, break_on_hyphens=False)
    elif node.type == "fence" and node.info != "mermaid":
        yield from (f"    {line}" for line in node.content.splitlines())
    elif node.type == "table":
        rows = [[_words(cell) for cell in row.children] for row in node.children[-1].children]
        yield from ("".join(f"{cell:<10} " for cell in row).rstrip() for row in rows)
    elif node.type == "bullet_list":
        for item in node.children:
            lines = (line for child in item.children for line in _block(child, width - 2))
            yield from (("  " if index else "- ") + line for index, line in enumerate(lines))


def _words(node: SyntaxTreeNode) -> str:
    if node.children:
        return "".join(map(_words, node.children)).replace("\u00a0", " ")
    return {"text": node.content, "code_inline": node.content, "softbreak": " "}.get(node.type, "")
