"""A planner and its tracker as C that needs no library and no heap."""

from nmoe_planner.exporting.project import export

__all__ = ["export"]
