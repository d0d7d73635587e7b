"""Draws the README's picture from the table of latencies in docs/benchmarks.md: python bench/chart.py"""

import html
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
HEADING = "### Published models"
LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP = 290, 380, 26, 40


def mean_latencies(page: str) -> dict[str, float]:
    """From the first table under HEADING, which has a row for each tool and its mean in the last column."""
    rows = re.findall(r"^\| (.+?) \|.*\| \**([\d.]+)\** \|$", page.partition(HEADING)[2].split("\n#")[0], re.MULTILINE)
    return {tool.replace("`", ""): float(mean) for tool, mean in rows}


def chart(latencies: dict[str, float]) -> str:
    bars = {"the original model": 1.0, **latencies}
    height, scale = TOP + ROW_HEIGHT * len(bars) + 6, BAR_WIDTH / max(bars.values())
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABEL_WIDTH + BAR_WIDTH + 50}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">Latency on ONNX Runtime, mean of six published models '
        "(shorter is faster)</text>",
    ]
    for row, (tool, latency) in enumerate(sorted(bars.items(), key=lambda bar: -bar[1])):
        top, width = TOP + row * ROW_HEIGHT, round(latency * scale)
        colour = "#1f6feb" if tool.startswith("onnxc") else "#afb8c1"
        lines += [
            f'<text x="{LABEL_WIDTH - 8}" y="{top + 14}" text-anchor="end">{html.escape(tool)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{width}" height="18" fill="{colour}"/>',
            f'<text x="{LABEL_WIDTH + width + 6}" y="{top + 14}">{latency:.2f}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    picture = chart(mean_latencies((DOCS / "benchmarks.md").read_text("utf-8")))
    (DOCS / "images" / "latency.svg").write_text(picture, "utf-8")
