"""Self-contained HTML pages of plots and tables."""

from nmoe_planner.report.demo import demo_page

__all__ = ["demo_page"]
