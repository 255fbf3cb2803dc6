"""An energy policy against its untrained self and the best PD controller, on fresh starts and goals.

python benchmarks/energy.py examples/arm.py:arm arm.safetensors
"""

import sys

import numpy as np

import nmoe_planner as nmoe
from nmoe_planner.cli.console import print_table
from nmoe_planner.evaluation.regulation import best_pd, score
from nmoe_planner.simulation.regulation import draw_runs, regulate

RUNS = 768

policy = nmoe.EnergyPolicy.load(sys.argv[2], problem=sys.argv[1])
problem, objective, network = policy.problem, policy.model.objective, policy.model.network
starts, goals = draw_runs(problem, RUNS, np.random.default_rng([0, 1]))
first = nmoe.train_policy(problem, width=network.width, depth=network.depth, epochs=0, **vars(objective))
controllers = {
    "trained": policy,
    "untrained": nmoe.EnergyPolicy(problem, first),
    "best PD": best_pd(policy.mechanics, objective, starts, goals),
}
rows = {name: score(regulate(each, starts, objective.seconds, goals), objective) for name, each in controllers.items()}
print_table(["", *rows["trained"]], ([name, *row.values()] for name, row in rows.items()))
