"""Each peer's options: the best that were found, on other requests than the benchmark's."""

from statement import TOLERANCE

from nmoe_planner.solvers.ipopt import LINEAR_SOLVER, OPTIONS

IPOPT = {"print_level": 0, "sb": "yes", "tol": TOLERANCE, "max_iter": 100, **OPTIONS, **LINEAR_SOLVER}
FATROP = {"print_level": 0, "tol": TOLERANCE, "max_iter": 100}
ACADOS = {"tol": TOLERANCE, "qp_solver": "PARTIAL_CONDENSING_HPIPM", "nlp_solver_max_iter": 100}
ACADOS |= {"qp_solver_ric_alg": 0, "qp_solver_cond_ric_alg": 0}  # the exact Hessian is indefinite

COLD = {
    "IPOPT": IPOPT,
    "Fatrop": FATROP,
    "acados": {
        **ACADOS,
        "nlp_solver_type": "SQP_WITH_FEASIBLE_QP",
        "globalization": "FUNNEL_L1PEN_LINESEARCH",
        "regularize_method": "PROJECT",
        "with_adaptive_levenberg_marquardt": True,
    },
}
WARM = {
    "IPOPT": {
        **IPOPT,
        "mu_init": 1e-5,
        "warm_start_init_point": "yes",
        **{f"warm_start_{each}_push": 1e-6 for each in ("bound", "slack_bound", "mult_bound")},
    },
    "Fatrop": {**FATROP, "mu_init": 1e-5},
    "acados": {**ACADOS, "nlp_solver_type": "SQP", "nlp_solver_max_iter": 30},
}
