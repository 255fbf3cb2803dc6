"""Each node's parameters: their defaults, their valid values and what they mean."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat

from nmoe_planner.planning.horizon import Horizon
from nmoe_planner.simulation.fields import MAX_DISCS, SIGHT

MAX_RATE = 1000.0  # Hz


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    problem: str = Field(description="A shipped problem's name, or my_file.py:my_problem")
    frame_id: str = Field(default="odom", min_length=1, description="The fixed frame of states, goals and obstacles")


class PlannerSettings(Settings):
    model: str = Field(default="", description="A trained model's file; by default a shipped problem's own, else none")
    deadline: float = Field(default=0.5, gt=0, description="Seconds that one search for a plan may take")
    state_timeout: float = Field(default=0.5, gt=0, description="Seconds without a state before the plan is withdrawn")
    rate: float = Field(default=20.0, gt=0, le=MAX_RATE, description="Hz at which the plan and markers are repeated")
    optimal: bool = Field(default=True, description="If false, a prediction that is certified is used with no solver")
    horizon: float | None = Field(
        default=None, gt=0, description="Metres to a local goal; by default, plan all the way"
    )
    horizon_period: float = Field(default=Horizon.period, gt=0, description="Seconds between plans to local goals")
    horizon_margin: float = Field(default=Horizon.margin, ge=0, description="Metres added to each radius on a horizon")


class ControllerSettings(Settings):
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
