"""From a request to a certified plan: predict, refine, certify, and restart if need be."""

from nmoe_planner.planning.certificate import Certificate, Check
from nmoe_planner.planning.plan import Candidate, Plan, Status
from nmoe_planner.planning.planner import Planner, solve
from nmoe_planner.planning.situation import Progress

__all__ = ["Candidate", "Certificate", "Check", "Plan", "Planner", "Progress", "Status", "solve"]
