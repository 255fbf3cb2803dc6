"""The look that all plots share, and how names and numbers are written in them."""

from html import escape
from math import isfinite

import plotly.graph_objects as go

INK, MUTED, FAINT, GRID = "#1d2733", "#8793a2", "#cdd4dd", "#e9edf2"
PLANNED, TRACKED, GOAL = "#a5c4fb", "#d9480f", "#13795b"
SERIES = ("#2563eb", "#d6336c", "#0ca678", "#7048e8", "#f08c00", "#1098ad", "#74b816", "#a0522d")

_AXIS = {"gridcolor": GRID, "zerolinecolor": GRID, "automargin": True, "title": {"standoff": 6}}
_SPACE = {"gridcolor": "#d5dbe3", "backgroundcolor": "#f7f9fb", "showbackground": True}
TEMPLATE = go.layout.Template(
    layout={
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "colorway": SERIES,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 45, "r": 10, "t": 30, "b": 40},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "scene": {"xaxis": _SPACE, "yaxis": _SPACE, "zaxis": _SPACE},
    }
)


def new_figure(height: int) -> go.Figure:
    return go.Figure(layout={"template": TEMPLATE, "height": height})


def series_color(index: int) -> str:
    """Past the last colour, series are grey."""
    return SERIES[index] if index < len(SERIES) else FAINT


def label(text: str) -> str:
    """Text for a plot, which would otherwise read tags in it."""
    return escape(text, quote=False)


def number(value: float | None, digits: int = 4) -> str:
    return "–" if value is None or not isfinite(value) else f"{value:.{digits}g}"
