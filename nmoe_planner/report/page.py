"""The parts of a page. Whatever is not already `Html` is escaped, so that a user's names stay text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

# The browser itself holds the page to needing no network.
POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
PLOT_OPTIONS = {
    "displaylogo": False,
    "responsive": True,
    "modeBarButtonsToRemove": ["sendChartToCloud", "select2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
}


class Html(str):
    """Markup that is safe to write as it is."""


def _markup(*parts: object) -> str:
    return "".join(part if isinstance(part, Html) else escape(str(part)) for part in parts)


def page(title: str, summary: str, parts: Iterable[Html]) -> str:
    """A whole document, with its parts in two columns."""
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"<title>{escape(title)}</title><style>{style}</style><script>{get_plotlyjs()}</script></head>\n"
        f"<body><header><h1>{escape(title)}</h1><p>{escape(summary)}</p></header>\n"
        f"<main>{_markup(*parts)}</main></body></html>\n"
    )


def section(title: str, caption: str, *content: object, wide: bool = False) -> Html:
    opening = '<section class="wide">' if wide else "<section>"
    return Html(f"{opening}<h2>{escape(title)}</h2><p>{escape(caption)}</p>{_markup(*content)}</section>\n")


def tiles(figures: Mapping[str, object]) -> Html:
    """A row of headline figures."""
    cells = (
        f'<div class="tile">{escape(name)}<strong>{_markup(value)}</strong></div>' for name, value in figures.items()
    )
    return Html(f'<div class="tiles wide">{"".join(cells)}</div>\n')


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_markup(cell)}</{tag}>" for cell in cells) + "</tr>"

    lines = line("th", headings) + "".join(line("td", row) for row in rows)
    return Html(f'<div class="scrolls"><table>{lines}</table></div>')


def verdict(text: str, good: bool) -> Html:
    return Html(f'<span class="{"good" if good else "bad"}">{escape(text)}</span>')


def swatch(color: str, text: str) -> Html:
    """Text after a dot in the colour of its curve."""
    return Html(f'<span class="swatch"><span style="color: {escape(color)}">●</span> {escape(text)}</span>')


def plot(figure: go.Figure) -> Html:
    return Html(figure.to_html(full_html=False, include_plotlyjs=False, auto_play=False, config=PLOT_OPTIONS))
