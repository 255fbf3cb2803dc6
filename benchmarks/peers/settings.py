"""Each peer's options: the best that were found, on other requests than the benchmark's."""

from statement import TOLERANCE

from nmoe_planner.solvers.ipopt import LINEAR_SOLVER, OPTIONS

FEW_STATES = 6  # with more, condensing stages together costs acados more than it saves
FUNNEL = {"globalization": "FUNNEL_L1PEN_LINESEARCH", "regularize_method": "PROJECT"}
MERIT = {"globalization": "MERIT_BACKTRACKING", "regularize_method": "MIRROR", "adaptive_levenberg_marquardt_mu0": 0.1}


def options(peer, problem, warm, states, stages):
    common = {"print_level": 0, "tol": TOLERANCE, "max_iter": 100}
    if peer == "IPOPT":
        pushes = {f"warm_start_{each}_push": 1e-6 for each in ("bound", "slack_bound", "mult_bound")}
        start = {"mu_init": 1e-5, "warm_start_init_point": "yes", **pushes} if warm else {}
        return {**common, "sb": "yes", **OPTIONS, **LINEAR_SOLVER, **start}
    if peer == "Fatrop":
        start = {"mu_init": 1e-5, "warm_start_init_point": True} if warm else {"mu_init": 0.1}
        return {**common, "linsol_iterative_refinement": False, **start}
    small = states <= FEW_STATES
    common = {"tol": TOLERANCE, "qp_solver": "PARTIAL_CONDENSING_HPIPM"}
    if warm:  # full steps on the exact Hessian, which is indefinite and so needs the classical Riccati recursion
        riccati = {"qp_solver_ric_alg": 0, "qp_solver_cond_ric_alg": 0, "qp_solver_cond_N": 4 if small else stages}
        return {**common, **riccati, "nlp_solver_type": "SQP", "nlp_solver_max_iter": 30}
    return {
        **common,
        "nlp_solver_type": "SQP_WITH_FEASIBLE_QP",
        "nlp_solver_max_iter": 100,
        "with_adaptive_levenberg_marquardt": True,
        **(FUNNEL if problem == "pendulum" else MERIT),
        "hpipm_mode": "SPEED",
        "qp_solver_cond_N": 6 if small else stages,
    }
