"""The planner beside IPOPT, Fatrop and acados: the same requests, transcription, tolerance and core, in one run.

python benchmarks/peers --python OTHER_PYTHON --acados ACADOS_FOLDER

OTHER_PYTHON has CasADi 3.7.2, and what acados_template imports. ACADOS_FOLDER holds a built acados. Nothing is
installed or downloaded here, and without either option the peers that need it are left out. See docs/benchmarks.md.
"""

import argparse
import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from child import Child
from contest import Contest
from settings import options
from summary import Results, draw, share_near_best, table


def peers(python, acados):
    """The Python and the environment that each runs in."""
    found = {"IPOPT": (sys.executable, {})}
    if python:
        found["Fatrop"] = python, {}
    if acados:
        paths = {"ACADOS_SOURCE_DIR": "", "LD_LIBRARY_PATH": "lib", "PYTHONPATH": "interfaces/acados_template"}
        found["acados"] = python or sys.executable, {name: str(acados.resolve() / each) for name, each in paths.items()}
    return found


def run(contest, available, most_starts):
    """Request by request, everyone answers in turn. Then the peers that are behind restart, round by round."""
    model, indices = contest.planner.model, range(len(contest.requests))
    results = Results([], {peer: [] for peer in available}, {peer: [[]] for peer in available}, contest.best)
    with ExitStack() as stack:

        def start(peer, warm):
            settings = options(peer, contest.name, warm, len(contest.planner.formulation.states), model.knots - 1)
            return stack.enter_context(closing(Child(*available[peer], contest.name, model.knots, peer, settings)))

        cold, warm = ({peer: start(peer, each) for peer in available} for each in (False, True))
        for index in indices:
            contest.search(index)
            results.ours.append(contest.ours(index))
            line, before, predicted = contest.cold(index, 0), contest.warm(index - 1), contest.warm(index)
            for peer in available:
                results.cold[peer][0].append(contest.ask(cold[peer], index, line))
                warm[peer].solve(before)  # to fill the caches
                results.warm[peer].append(contest.ask(warm[peer], index, predicted))
        for attempt in range(1, most_starts):
            ours = share_near_best([results.ours], contest.best)
            behind = [
                p
                for p, rounds in results.cold.items()
                if len(rounds) == attempt and share_near_best(rounds, contest.best) < ours
            ]
            for peer in behind:
                results.cold[peer].append([])
            for index in indices if behind else ():
                task = contest.cold(index, attempt)
                for peer in behind:
                    results.cold[peer][-1].append(contest.ask(cold[peer], index, task))
        notes = (
            f"{peer} on CasADi {cold[peer].casadi}, killed {cold[peer].lost + warm[peer].lost} times" for peer in cold
        )
        print(f"\n{contest.name}, {len(indices)} requests, load {os.getloadavg()[0]:.1f}; {'; '.join(notes)}\n")
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "problems", nargs="*", default=["pendulum:100", "vehicle:100", "drone1:40", "drone2:40"], help="name:requests"
    )
    parser.add_argument("--python")
    parser.add_argument("--acados", type=Path)
    parser.add_argument("--starts", type=int, default=12, help="the most that a peer gets for one request")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--figure", type=Path, default=Path("peers.png"))
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # the children inherit it
    everything = {}
    for name, _, count in (each.partition(":") for each in arguments.problems):
        contest = Contest(name, int(count or 100), arguments.seed)
        everything[name] = run(contest, peers(arguments.python, arguments.acados), arguments.starts)
        print(table(everything[name]), flush=True)
        draw(everything, arguments.figure)


if __name__ == "__main__":
    main()
