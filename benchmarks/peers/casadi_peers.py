"""IPOPT and Fatrop through CasADi, with derivatives that are compiled and vectorised just as the planner's are."""

from time import process_time

import casadi as ca
import numpy as np
from scipy import sparse

from nmoe_planner.codegen import compile_functions, kernel


class CasadiPeer:
    """Fatrop needs a copy of the duration at each knot. IPOPT is faster with one, and gets that."""

    def __init__(self, statement, plugin, options):
        self.statement, staged = statement, plugin == "fatrop"
        nz, nu, n, knots = statement.nz, statement.nu, statement.shooting.states, statement.grid.knots
        places = np.arange(knots * (nz + nu)).reshape(knots, -1)
        places[-1, nz:] = places[-2, nz:]
        if not staged:
            places[:, n:nz] = places[0, n:nz]
        _, self._firsts, places = np.unique(places, return_index=True, return_inverse=True)
        self._places, self._linked = places.reshape(knots, -1), nz if staged else n
        program, derivatives = self._program(staged)
        equality = ([True] * self._linked + [False] * statement.rows) * (knots - 1)
        settings = {"print_time": False, "show_eval_warnings": False, "calc_lam_p": False}
        settings |= dict.fromkeys(("calc_f", "calc_g", "calc_lam_x"), False)  # these would run uncompiled
        settings |= {"structure_detection": "auto", "equality": equality} if staged else {}
        self._solver = ca.nlpsol("peer", plugin, program, {**settings, "cache": derivatives, plugin: options})
        self._buffer, self._run = self._solver.buffer()
        self._in = {name: np.zeros(self._solver.nnz_in(name)) for name in self._solver.name_in()}
        self._out = {name: np.zeros(self._solver.nnz_out(name)) for name in self._solver.name_out()}
        for index, array in enumerate(self._in.values()):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate(self._out.values()):
            self._buffer.set_res(index, array.data)
        self._in["ubg"][:] = np.where(equality, 0, np.inf)

    def solve(self, task):
        """CPU seconds, whether it converged, its iterations, the scaled cost, and the table."""
        tables = {"x0": task.guess, "lbx": task.lower, "ubx": task.upper, "lam_x0": task.bound_duals}
        for name, table in tables.items():
            self._in[name][:] = table.ravel()[self._firsts]
        self._in["p"][:] = task.data
        self._in["lam_g0"][:] = -np.hstack([task.costates[:, : self._linked], task.duals]).ravel()
        began = process_time()
        self._run()
        seconds, stats = process_time() - began, self._buffer.stats()
        return seconds, stats["success"], stats["iter_count"], self._out["f"][0], self._out["x"][self._places]

    def _program(self, staged):
        """The NLP, and its derivatives by the names that the plugins look for, summed from those of the stages."""
        statement, places, linked = self.statement, self._places, self._linked
        stages, size, height = len(places) - 1, places.max() + 1, linked + statement.rows
        w, span, data = statement.stage.sx_in()
        after, cost, rows = statement.stage(w, span, data)
        z, sigma, lam = w[: statement.nz], ca.SX.sym("sigma"), ca.SX.sym("lam", height)
        own, end = ca.vertcat(-after[:linked], rows), statement.end_cost(z, data)  # each defect adds the next z

        x, p = ca.MX.sym("x", size), ca.MX.sym("p", data.numel())
        lam_f, lam_g = ca.MX.sym("lam_f"), ca.MX.sym("lam_g", height * stages)
        arguments = [ca.reshape(x[places[:-1].ravel()], -1, stages), statement.spans.T, p]
        last, numbers = places[-1, : statement.nz], np.arange(height * stages).reshape(stages, -1)
        following = numbers[:, :linked].ravel(), places[1:, :linked].ravel()
        links = sparse.csc_matrix((np.ones(len(following[0])), following), (height * stages, size))
        single = np.zeros((stages + 1, 1), int)

        def assembled(name, *parts, multipliers=(0, 0)):
            """Each part is a stage's matrix, the end's, and where the rows and the columns of each knot's belong."""
            packed = [[ca.vertcat(ca.SX(0, 1), *part[side].nonzeros()) for part in parts] for side in (0, 1)]
            along = (
                kernel(f"{name}_stage", [w, span, data, sigma, lam], packed[0])
                .map(stages)
                .call([*arguments, *multipliers])
            )
            final = kernel(f"{name}_end", [z, data, sigma], packed[1]).call([x[last], p, multipliers[0]])
            return [_summed(ca.veccat(*values), *part) for *values, part in zip(along, final, parts, strict=True)]

        f = cost, end, single, single
        g = ca.densify(own), ca.SX(0, 1), numbers, single
        gradient = ca.gradient(cost, w), ca.gradient(end, z), places, single
        jacobian = ca.jacobian(own, w), ca.SX(0, 0), numbers, places
        curved = ca.hessian(sigma * cost + ca.dot(lam, own), w), ca.hessian(sigma * end, z)
        hessian, slope = ((curved[0][k], curved[1][k], places, columns) for k, columns in enumerate((places, single)))

        def linked_up(name, *parts):
            values, *slopes = assembled(name, *parts)
            return [values + ca.DM(links) @ x, *(each + ca.DM(links) for each in slopes)]

        value, direction = assembled("grad_f", f, gradient)
        whole, pull = assembled("hess_l", hessian, slope, multipliers=(lam_f, ca.reshape(lam_g, -1, stages)))
        pull = ca.densify(pull) + ca.DM(links.T) @ lam_g
        outputs = {
            "nlp_f": assembled("f", f),
            "nlp_g": linked_up("g", g),
            "nlp_grad_f": [ca.densify(direction)] if staged else [value, ca.densify(direction)],
            "nlp_jac_g": linked_up("jac_g", g, jacobian),
            "nlp_hess_l": [pull, whole] if staged else [ca.triu(whole)],
        }
        functions = [
            ca.Function(name, [x, p, lam_f, lam_g] if name == "nlp_hess_l" else [x, p], each)
            for name, each in outputs.items()
        ]
        return {"x": x, "p": p, "f": outputs["nlp_f"][0], "g": outputs["nlp_g"][0]}, compile_functions(functions)


def _summed(values, stage, end, rows, columns):
    """The sparse matrix that sums every knot's nonzeros in their places."""
    knots = [*((k, stage) for k in range(len(columns) - 1)), (-1, end)]
    triplets = [(k, *(np.array(each, int) for each in matrix.sparsity().get_triplet())) for k, matrix in knots]
    height, width = rows.max() + 1, columns.max() + 1
    flat = np.concatenate([columns[k, column] * height + rows[k, row] for k, row, column in triplets])
    entries, targets = np.unique(flat, return_inverse=True)
    pattern = ca.Sparsity.triplet(height, width, (entries % height).tolist(), (entries // height).tolist())
    if len(entries) == len(flat):
        return ca.MX(pattern, values[np.argsort(targets)])
    return ca.MX(pattern, ca.DM(sparse.csc_matrix((np.ones(len(flat)), (targets, range(len(flat)))))) @ values)
