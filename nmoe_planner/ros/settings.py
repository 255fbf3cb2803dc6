"""Each node's parameters: their defaults, their valid values and what they mean."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, model_validator

from nmoe_planner.planning.horizon import Horizon
from nmoe_planner.simulation.fields import MAX_DISCS, SIGHT
from nmoe_planner.world.grids import LETHAL
from nmoe_planner.world.memory import Sensing

MAX_RATE = 1000.0  # Hz


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    problem: str = Field(description="A shipped problem's name, or my_file.py:my_problem")
    frame_id: str = Field(default="odom", min_length=1, description="The fixed frame of states, goals and obstacles")


class RobotSettings(Settings):
    autostart: bool = Field(default=True, description="Whether to configure and activate without a lifecycle manager")
    odom_topic: str = Field(default="", description="Odometry to read in place of the state topic")
    odom_twist_in_world: bool = Field(default=False, description="For drivers whose twist is not in the body's axes")
    base_frame: str = Field(default="", description="The robot's frame; by default the odometry's child frame")
    tf_topic: str = Field(default="/tf", description="Transforms; static ones are read from this name with _static")


class SensorSettings(RobotSettings):
    radius: float | None = Field(default=None, ge=0, description="Metres; the robot is this disc or sphere")
    footprint: list[float] | None = Field(
        default=None, description="Or this polygon: x, y, x, y... in the base's frame"
    )
    sight: float = Field(default=4.0, gt=0, le=50, description="Metres within which the sensors see every obstacle")
    scan_topics: list[str] | None = Field(default=None, description="LaserScan topics")
    cloud_topics: list[str] | None = Field(default=None, description="PointCloud2 topics")
    grid_topic: str = Field(default="", description="An OccupancyGrid topic, transient local")
    sensor_timeout: float = Field(default=0.5, gt=0, description="Seconds without a scan or cloud before it stops")
    grid_timeout: float | None = Field(default=None, gt=0, description="The same for a grid; by default it may last")
    obstacles_timeout: float | None = Field(default=None, gt=0, description="And for obstacles; by default optional")
    resolution: float = Field(default=Sensing.resolution, ge=0.01, description="Metres within which returns are merged")
    min_height: float = Field(default=Sensing.min_height, description="Metres over the base; lower returns are floor")
    max_height: float = Field(default=Sensing.max_height, description="Metres over the base; higher ones are overhead")
    memory: float | None = Field(default=None, ge=0, description="Seconds to keep what is out of view; by default ever")
    no_return_is_free: bool = Field(
        default=False, description="For drivers that send NaN, 0 or no point for open space"
    )
    occupied: int = Field(default=LETHAL, ge=1, le=100, description="The least value of a grid's occupied cells")
    unknown_is_free: bool = Field(default=False, description="Whether a grid's unknown cells, and all beyond, are free")

    @model_validator(mode="after")
    def _is_consistent(self) -> "SensorSettings":
        if self.footprint is not None and (len(self.footprint) % 2 or len(self.footprint) < 6):
            raise ValueError("footprint needs an x and a y for each of three corners or more")
        if self.min_height >= self.max_height:
            raise ValueError("min_height must be under max_height")
        if self.scan_topics or self.cloud_topics or self.grid_topic:
            if not self.odom_topic:
                raise ValueError("scans, clouds and grids are placed by the odometry: set odom_topic")
            if not (self.radius or self.footprint):
                raise ValueError("scans, clouds and grids need the robot's size: set radius or footprint")
        return self


class PlannerSettings(SensorSettings):
    model: str = Field(default="", description="A trained model's file; by default a shipped problem's own, else none")
    deadline: float | None = Field(
        default=None,
        gt=0,
        description="Seconds for one search; by default 0.5, or one cycle for a robot that is driven",
    )
    state_timeout: float = Field(default=0.5, gt=0, description="Seconds without a state before the plan is withdrawn")
    rate: float = Field(default=20.0, gt=0, le=MAX_RATE, description="Hz at which it plans or repeats the plan")
    optimal: bool = Field(default=True, description="If false, a prediction that is certified is used with no solver")
    horizon: float | None = Field(
        default=None, gt=0, description="Metres to a local goal; by default, plan all the way"
    )
    horizon_period: float = Field(default=Horizon.period, gt=0, description="Seconds between plans to local goals")
    horizon_margin: float = Field(default=Horizon.margin, ge=0, description="Metres added to each radius on a horizon")
    margin: float = Field(default=0.04, ge=0, description="Metres kept between the robot and obstacles")
    network: bool = Field(default=True, description="Whether a driven robot's model offers candidates")
    tolerance: float = Field(default=0.1, gt=0, description="Metres from a goal within which the robot has arrived")
    yaw_tolerance: float = Field(default=0.25, gt=0, description="And radians from its heading")
    progress_distance: float = Field(
        default=0.5, gt=0, description="An action is aborted unless the robot moves so far"
    )
    progress_time: float = Field(default=10.0, gt=0, description="Within so many seconds")
    nav2: bool = Field(default=False, description="Serve Nav2's follow_path, and leave goal_pose to Nav2")


class ControllerSettings(RobotSettings):
    controller: Literal["tracker", "energy", "mpc"] = Field(
        default="tracker", description="The tracker follows the planner; energy and mpc go to the goal by themselves"
    )
    model: str = Field(default="", description="An energy policy's file; by default a shipped problem's own")
    rate: float = Field(default=100.0, gt=0, le=MAX_RATE, description="Hz at which controls are published")
    state_timeout: float = Field(default=0.5, gt=0, description="Seconds without a state before the robot is stopped")
    plan_timeout: float = Field(
        default=1.0, gt=0, description="Seconds without the planner before the robot is stopped; above its deadline"
    )
    state_weights: list[NonNegativeFloat] | None = Field(default=None, description="The LQR weight of each state")
    control_weights: list[PositiveFloat] | None = Field(default=None, description="The LQR weight of each control")
    mpc_horizon: int = Field(default=20, gt=0, description="Steps that MPC looks ahead")
    mpc_step: float = Field(default=0.1, gt=0, description="Seconds of each")
    command: Literal["none", "twist", "twist_stamped", "ackermann", "position_target"] = Field(
        default="none", description="The message that the base or the flight controller takes, beside control"
    )
    command_topic: str = Field(default="", description="By default cmd_vel, drive or mavros/setpoint_raw/local")
    steering: str = Field(default="steer", description="The state that is an Ackermann command's steering angle")
    yaw_rate: float = Field(default=1.0, ge=0, description="Radians a second at which a drone turns to face its way")


class SimulatorSettings(Settings):
    rate: float = Field(default=50.0, gt=0, le=MAX_RATE, description="Hz at which states are published")
    start: list[float] | None = Field(default=None, description="The first state; by default a drawn request's")
    seed: int = Field(default=0, ge=0, description="Seeds the drawn request and the noise")
    scenario: str = Field(default="", description="A scenario's file or shipped name, as the request and its world")
    discs: int = Field(default=0, ge=0, le=MAX_DISCS, description="Draw a field of this many to cross, as the request")
    sight: float = Field(default=SIGHT, gt=0, description="Metres within which that field's discs are published")
    send_goal: bool = Field(default=True, description="Whether to send the drawn request's goal, once")
    await_planner: bool = Field(default=True, description="Whether that goal waits for a planner, or only a control")
    goal_delay: float = Field(default=0.0, ge=0, description="Seconds to wait before sending that goal")
    noise: float = Field(default=0.0, ge=0, description="Standard deviation of the noise on each measured state")
    delay: float = Field(default=0.0, ge=0, description="Seconds by which controls act late")
    latency: float = Field(default=0.0, ge=0, description="Seconds by which states are published after their stamps")
    gain: float = Field(default=1.0, gt=0, description="Model error: the factor on every control")
    control_timeout: float = Field(
        default=0.5, gt=0, description="Seconds without a control before the simulated robot stops by itself"
    )


class IrsimSettings(Settings):
    world: str = Field(min_length=1, description="An ir-sim world file, whose first robot is driven")
    seed: int = Field(default=0, ge=0, description="Of its noise, and of what the world draws at random")
    send_goal: bool = Field(default=True, description="Whether to send that robot's goal, once")
    control_timeout: float = Field(default=0.5, gt=0, description="Seconds without a command before the base stops")
    odom_topic: str = Field(default="odom", min_length=1, description="Where the odometry goes")
    tf_topic: str = Field(default="/tf", min_length=1, description="The lidar's mount goes to this name with _static")
    command: Literal["twist", "twist_stamped", "ackermann"] = Field(default="twist", description="What the base takes")
    command_topic: str = Field(default="cmd_vel", min_length=1, description="Where it comes")


class RotorpySettings(Settings):
    mass: float = Field(default=2.0, gt=0, description="Kilograms")
    radius: float = Field(default=0.45, gt=0, description="Metres from the centre within which a sphere is touched")
    spheres: int = Field(default=50, ge=0, le=1000, description="How many lie in the field")
    seed: int = Field(default=0, ge=0, description="Of the field")
    send_goal: bool = Field(default=True, description="Whether to send a goal across the field, once")
