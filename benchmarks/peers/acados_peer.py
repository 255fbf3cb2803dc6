"""acados on the same stages, as discrete dynamics with an external cost and the exact Hessian."""

import hashlib
from pathlib import Path
from time import process_time

import casadi as ca
import numpy as np
from acados_template import ACADOS_INFTY, AcadosOcp, AcadosOcpSolver
from acados_template.utils import TERA_DEFAULT_VERSION, get_tera_exec_path, is_tera_version_sufficient

from nmoe_planner.codegen.compiler import cache_folder

FLAGS = "-O2 -march=native -fno-math-errno"
FAR = 50.0  # in scales: stands for no bound


class AcadosPeer:
    def __init__(self, statement, options):
        if not is_tera_version_sufficient(get_tera_exec_path(), TERA_DEFAULT_VERSION):  # acados would download one
            raise FileNotFoundError(f"this installation of acados lacks {get_tera_exec_path()} {TERA_DEFAULT_VERSION}")
        self.statement, nz, n, stages = statement, statement.nz, statement.shooting.states, statement.grid.stages
        ocp, (w, span, data) = AcadosOcp(), statement.stage.sx_in()
        after, cost, rows = statement.stage(w, span, data)
        model, limits = ocp.model, ocp.constraints
        model.name, model.x, model.u, model.p = "peer", w[:nz], w[nz:], ca.vertcat(span, data)
        model.disc_dyn_expr, model.cost_expr_ext_cost = after, cost
        model.cost_expr_ext_cost_e = statement.end_cost(model.x, data)
        ocp.cost.cost_type = ocp.cost.cost_type_e = "EXTERNAL"
        ocp.parameter_values = np.zeros(model.p.numel())
        if statement.rows:
            model.con_h_expr = model.con_h_expr_0 = rows
            limits.lh = limits.lh_0 = np.zeros(statement.rows)
            limits.uh = limits.uh_0 = np.full(statement.rows, ACADOS_INFTY)
        for name, indices in {"bu": statement.limited, "bx_0": range(n), "bx_e": range(nz)}.items():
            for prefix, values in {"idx": indices, "l": [0.0] * len(indices), "u": [0.0] * len(indices)}.items():
                setattr(limits, prefix + name, np.array(values))
        limits.idxbxe_0 = np.arange(n)
        fixed = {"N_horizon": stages, "tf": 1.0, "cost_scaling": np.ones(stages + 1), "integrator_type": "DISCRETE"}
        for name, value in {**fixed, "hessian_approx": "EXACT", **options}.items():
            getattr(ocp.solver_options, name)  # a misspelt option must not pass
            setattr(ocp.solver_options, name, value)
        key = f"{Path(__file__).read_text()}{statement.stage.serialize()}{stages}{options}{FLAGS}"
        folder = cache_folder() / f"acados-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        ocp.code_gen_options.ext_fun_compile_flags = FLAGS
        ocp.code_gen_options.code_export_directory = str(folder)
        ocp.code_gen_options.json_file = str(folder / "peer.json")
        fresh = not any(folder.glob("*.so"))
        self._solver = AcadosOcpSolver(ocp, generate=fresh, build=fresh, verbose=False)

    def solve(self, task):
        """CPU seconds, whether it converged, its iterations, the scaled cost, and the table."""
        solver, statement = self._solver, self.statement
        nz, n, stages = statement.nz, statement.shooting.states, statement.grid.stages
        solver.reset()
        task.lower[-1, n:nz] = task.lower[0, n:nz]  # eliminating the start drops any bound on the duration there
        spans = np.vstack([statement.spans, statement.spans[-1]])
        solver.set_flat("p", np.hstack([spans, np.tile(task.data, (stages + 1, 1))]).ravel())
        for field, table in {"x": task.guess[:, :nz], "u": task.guess[:-1, nz:], "pi": task.costates}.items():
            solver.set_flat(field, table.ravel())
        for stage in range(stages + 1):
            columns = {"bu": nz + np.array(statement.limited, int)} if stage < stages else {}
            columns["bx"] = np.arange({0: n, stages: nz}.get(stage, 0))
            for name, indices in columns.items():
                for side, table in {"l": task.lower, "u": task.upper}.items() if len(indices) else ():
                    solver.constraints_set(stage, side + name, table[stage, indices].clip(-FAR, FAR))
            pushes = task.bound_duals[stage, np.concatenate(list(columns.values()))]
            pushes = np.append(pushes, -task.duals[stage] if stage < stages else [])
            if len(pushes):
                solver.set(stage, "lam", np.maximum(np.append(-pushes, pushes), 0))
        began = process_time()
        status = solver.solve()
        seconds, controls = process_time() - began, solver.get_flat("u").reshape(stages, -1)
        table = np.hstack([solver.get_flat("x").reshape(-1, nz), np.vstack([controls, controls[-1]])])
        return seconds, status == 0, solver.get_stats("nlp_iter"), solver.get_cost(), table
