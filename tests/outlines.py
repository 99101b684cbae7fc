"""A parsed file as lines that a test can compare."""

from hf_mrc.parsing.blocks import Kind


def outline(content):
    """Each block as `## A heading`, `A paragraph` or `ITEM An item`, indented by its depth."""
    lines = []
    for block in content.blocks:
        label = {Kind.PARAGRAPH: "", Kind.HEADING: "#" * block.level + " "}.get(block.kind, f"{block.kind.name} ")
        lines.append("  " * block.depth + label + block.text)
    return lines
