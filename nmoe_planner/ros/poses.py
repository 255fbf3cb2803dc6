"""From a Pose message to a goal by name."""

from collections.abc import Mapping

import casadi as ca
import numpy as np
from geometry_msgs.msg import Pose
from scipy.spatial.transform import Rotation

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ocp import Formulation

POSE_TOLERANCE = 1e-3  # metres and radians by which the goal's pose may miss the one asked for
NEWTON_STEPS = 20  # one is enough where the pose is linear in the states


def read_pose(pose: Pose, formulation: Formulation, state: Array, parameters: Mapping[str, float]) -> dict[str, float]:
    """The goal that has this position and heading, and is otherwise as declared.

    A height of exactly zero, which is all that RViz's goal tool sends, stands for the robot's present height.
    """
    if formulation.position is None:
        raise ValueError(f"{formulation.name} declares no pose, so its goals must come on the goal topic")
    values = [parameters[name] for name in formulation.parameter_names]
    point, turn = pose.position, pose.orientation
    target = finite_array("position", [point.x, point.y, point.z])[: formulation.dimension]
    if formulation.dimension == 3 and point.z == 0:
        target[2] = float(formulation.position(state, values)[2])
    x = ca.SX.sym("x", len(state))
    miss = formulation.position(x, values) - ca.DM(target)
    if formulation.heading is not None:
        quaternion = finite_array("orientation", [turn.x, turn.y, turn.z, turn.w])
        miss = ca.vertcat(miss, formulation.heading(x, values) - Rotation.from_quat(quaternion).as_euler("ZYX")[0])
    slopes = ca.jacobian(miss, x)
    function = ca.Function("miss", [x], [miss, slopes])
    found = state
    for _ in range(NEWTON_STEPS):
        error, slope = function(found)
        found = found - np.linalg.lstsq(slope.full(), error.full().ravel(), rcond=None)[0]
    if not np.abs(function(found)[0].full()).max() <= POSE_TOLERANCE:
        raise ValueError(f"no state of {formulation.name} was found that has this pose")
    declared = {each.name: sum(each.goal) / 2 for each in formulation.states if each.goal}
    return declared | {formulation.state_names[index]: float(found[index]) for index in slopes.sparsity().get_col()}
