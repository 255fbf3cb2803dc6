"""`python -m nmoe_planner`, for where `nmoe` is not on the path."""

from nmoe_planner.cli import main

if __name__ == "__main__":
    main()
