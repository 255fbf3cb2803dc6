"""The `nmoe` command. Each command imports what it needs when it runs, so that help and errors are quick."""

from nmoe_planner.cli.application import main

__all__ = ["main"]
