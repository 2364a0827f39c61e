"""Draws docs/speed.svg from the tables for two cores in docs/speed.md."""

from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
LEFT, ROW, TOP, WIDTH = 390, 26, 40, 800


def gains(page: str) -> list[tuple[str, float]]:
    section = page.split("## Two cores")[1].split("\n## ")[0]
    rows = [line.strip("|\n ").split(" | ") for line in section.splitlines()]
    return [
        (cells[0].replace("`", ""), float(cell[:-1]))
        for cells in rows
        for cell in cells[1:]
        if cell.endswith("x") and cell[0].isdigit()
    ]


def draw(bars: list[tuple[str, float]]) -> str:
    scale = (WIDTH - LEFT - 60) / max(gain for _, gain in bars)
    bottom = TOP + ROW * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" '
        'font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="24" font-weight="bold">'
        "gpumake's speed over the best of nvcc -t0, ccache and sccache, on two cores</text>",
    ]
    for index, (title, gain) in enumerate(sorted(bars, key=lambda bar: -bar[1])):
        y, length = TOP + ROW * index, gain * scale
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 15}" text-anchor="end">{escape(title)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="20" fill="#2f7fbf"/>',
            f'<text x="{LEFT + max(length, scale) + 6:.0f}" y="{y + 15}">{gain:.1f}x</text>',
        ]
    even = f"{LEFT + scale:.0f}"
    parts += [
        f'<path d="M{even} {TOP - 4}V{bottom}" stroke="black" stroke-dasharray="3 3"/>',
        f'<text x="{even}" y="{bottom + 18}" text-anchor="middle">the best peer</text>',
    ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(draw(gains((DOCS / "speed.md").read_text())))
