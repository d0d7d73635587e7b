"""Draws the README's picture from the table of latencies in docs/benchmarks.md: python bench/chart.py"""

import html
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
HEADER = "| Model | onnxc | onnxsim |"
COLOURS = {"onnxc opt": "#1f6feb", "the fastest peer": "#afb8c1"}
LEFT, SCALE, BAR, GROUP, TOP = 130, 400, 14, 40, 58


def latencies(page: str) -> dict[str, tuple[float, float]]:
    """By model: onnxc's share of the input's time, and the least of any peer that finished."""
    rows = page[page.index(HEADER) :].split("\n\n")[0].splitlines()[2:]
    shares = {row.split("|")[1].strip(): [float(share) for share in re.findall(r"\| ([\d.]+)", row)] for row in rows}
    return {model: (ours, min(theirs)) for model, (ours, *theirs) in shares.items()}


def chart(shares: dict[str, tuple[float, float]]) -> str:
    bottom = TOP + GROUP * len(shares)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{bottom}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="20" font-weight="bold">Time on ONNX Runtime after optimizing (1 is the original model)</text>',
    ]
    for place, (tool, colour) in enumerate(COLOURS.items()):
        left = LEFT + 120 * place
        lines += [
            f'<rect x="{left}" y="32" width="12" height="12" fill="{colour}"/>',
            f'<text x="{left + 16}" y="42">{tool}</text>',
        ]
    for row, (model, pair) in enumerate(shares.items()):
        top = TOP + row * GROUP
        lines.append(f'<text x="{LEFT - 8}" y="{top + BAR + 4}" text-anchor="end">{html.escape(model)}</text>')
        for place, (share, colour) in enumerate(zip(pair, COLOURS.values(), strict=True)):
            y, width = top + place * (BAR + 1), round(share * SCALE)
            lines += [
                f'<rect x="{LEFT}" y="{y}" width="{width}" height="{BAR}" fill="{colour}"/>',
                f'<text x="{LEFT + width + 5}" y="{y + 11}">{share:.2f}</text>',
            ]
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    picture = chart(latencies((DOCS / "benchmarks.md").read_text("utf-8")))
    (DOCS / "images" / "latency.svg").write_text(picture, "utf-8")
