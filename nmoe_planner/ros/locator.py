"""Where the robot is: transforms, and its odometry or whole states."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry

from nmoe_msgs import msg
from nmoe_planner.arrays import Array
from nmoe_planner.control.chassis import Chassis
from nmoe_planner.planning.reckoning import require_past
from nmoe_planner.ros import conversions, readings
from nmoe_planner.ros.managed_node import ManagedNode
from nmoe_planner.ros.problem_node import LATCHED, NEWEST, STREAM
from nmoe_planner.world.transforms import Frames, Motion

POST_DATING = 10.0  # seconds by which a localiser may stamp its transform ahead, as AMCL does


class Locator:
    """Calls `observe(stamp, state, now)`. `expected(time)` gives the states that odometry does not show, if it can.

    Unless it `places` other things too, it reads tf only if the odometry needs that.
    """

    def __init__(
        self,
        node: ManagedNode,
        observe: Callable[[float, Array, float], None],
        expected: Callable[[float], Array | None],
        places: bool,
    ) -> None:
        settings, formulation = node.settings, node.formulation
        self.frames = Frames(settings.frame_id, settings.base_frame)
        self.motion: Motion | None = None
        self._node, self._observe, self._expected = node, observe, expected
        self._transforms: list[Callable[[], None]] = []
        self._odometry: Callable[[], None] = lambda: None
        if places:
            with suppress(ValueError):  # without tf2_msgs, only the fixed frame is known
                self._subscribe_to_tf()
        if not settings.odom_topic:
            node.listen(msg.State, "state", self._on_state, NEWEST)
        elif formulation.homing is None:
            raise ValueError(f"odometry does not give {formulation.name}'s state: clear odom_topic, and publish state")
        else:
            self._chassis = Chassis(formulation, node.nominal_parameters)
            self._odometry = node.collect(Odometry, settings.odom_topic, self._on_odometry, NEWEST, any_frame=True)

    def update(self) -> None:
        """Read what has arrived."""
        for drain in (*self._transforms, self._odometry):
            drain()

    def _subscribe_to_tf(self) -> None:
        kind, topic, collect = (
            readings.interface("tf2_msgs/msg/TFMessage"),
            self._node.settings.tf_topic,
            self._node.collect,
        )
        self._transforms = [
            collect(kind, f"{topic}_static", partial(self._on_transforms, True), LATCHED),
            collect(kind, topic, partial(self._on_transforms, False), STREAM),
        ]

    def _on_transforms(self, static: bool, message: Any, stamp: float, now: float) -> None:
        for each in message.transforms:
            sample = readings.read_sample(each.transform.translation, each.transform.rotation)
            time = None if static else conversions.read_time(each.header.stamp)
            require_past("a transform", (time or 0) - POST_DATING, now)
            self.frames.link(each.header.frame_id, each.child_frame_id, time, sample)

    def _on_odometry(self, message: Odometry, stamp: float, now: float) -> None:
        require_past("odometry", stamp, now)
        motion = readings.read_odometry(message, self._node.settings.odom_twist_in_world)
        try:
            self.motion = self.frames.move(message.header.frame_id, message.child_frame_id, stamp, motion)
        except ValueError:
            if not self._transforms:
                self._subscribe_to_tf()
            raise
        prior = self._expected(stamp) if self._chassis.hides else None
        prior = np.zeros(len(self._node.formulation.states)) if prior is None else prior
        self._observe(stamp, self._chassis.state(self.motion, prior), now)

    def _on_state(self, message: msg.State, stamp: float, now: float) -> None:
        names = self._node.formulation.state_names
        self._observe(stamp, conversions.read_vector("state", message.names, message.values, names), now)
