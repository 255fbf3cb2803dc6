import base64
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import casadi as ca
import numpy as np
import pytest

from nmoe_planner import Obstacles, Problem, Trajectory
from nmoe_planner.evaluation.results import format_seconds
from nmoe_planner.planning import Candidate, Certificate, Check, Plan, Status
from nmoe_planner.report import demo_page
from nmoe_planner.simulation import Rollout

MARKUP = '</script><a href="x">&'


class Document(HTMLParser):
    """The tags, the visible text and the figures of a page."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.figures = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.text.append(data)
        elif len(self.tags) > 10 and "Plotly.newPlot(" in data:
            self.figures.append({"data": argument(data, "newPlot"), "frames": argument(data, "addFrames")})


def argument(script, call):
    """The list that follows the plot's id in a call."""
    found = re.search(rf"Plotly\.{call}\(\s*\S+,\s*", script)
    return found and json.JSONDecoder(object_hook=unpack).raw_decode(script, found.end())[0]


def unpack(entry):
    return np.frombuffer(base64.b64decode(entry["bdata"]), entry["dtype"]) if "bdata" in entry else entry


def named(figure, name):
    return next(trace for trace in figure["data"] if trace.get("name") == name)


def scene(size, declare=lambda ocp, x: None, obstacles=None, name="slider", source="expert 1", seconds=2.0):
    """A point that goes straight from 0 to (1, 2, ...), as the arguments of demo_page."""
    ocp = Problem(name)
    x = ocp.state("x", size, start=0)
    ocp.dynamics(x=ocp.control("u", size, limits=(-3, 4)))
    ocp.minimize(ocp.duration)
    declare(ocp, x)
    end, formulation = np.arange(1.0, size + 1), ocp.formulation
    path = Trajectory([0, seconds], [[0 * end, end]], [[end / 2]])
    candidates = (
        Candidate("restart", None, path, None, np.inf, 150, "did not converge"),
        Candidate(source, 0.875, path, path, 12.5, 4, "chosen"),
    )
    checks = Certificate((Check(source, 0.25, 1.5, 1e-6, "path"),))
    record = SimpleNamespace(trajectory=lambda: path, certificate=lambda: checks, candidates=lambda: candidates)
    plan = Plan(formulation, np.zeros(formulation.request.size), obstacles, record, 12.5, seconds)
    times = np.linspace(0, seconds, 21 if seconds else 1)
    result = Rollout(times, path.state(times), path.control(times), 0 * end, 0.0, False)
    return SimpleNamespace(formulation=formulation), plan, result, {source: 4.2e-5}


def test_the_page_tells_each_candidate_margin_and_timing_and_loads_nothing():
    document = Document(demo_page(*scene(2)))
    assert {"expert 1", "0.875", "12.5", "chosen", "did not converge", "0.25", "passed"} <= {
        *map(str.strip, document.text)
    }
    assert document.figures[-1]["data"][0]["text"] == ["42 µs"]
    assert {trace["y"][0] for trace in document.figures[2]["data"] if trace["name"] == "limit"} == {-3, 4}
    assert not any("src" in attributes or "href" in attributes for _, attributes in document.tags)


def test_names_stay_text_in_the_page_and_in_its_plots():
    document = Document(demo_page(*scene(2, name=MARKUP, source=MARKUP)))
    assert "a" not in dict(document.tags)
    assert document.text.count(MARKUP) == 3  # the title, the heading and the check
    inert = '&lt;/script&gt;&lt;a href="x"&gt;&amp;'
    assert named(document.figures[1], inert)
    assert document.figures[-1]["data"][0]["y"] == [inert]


@pytest.mark.parametrize(("size", "last"), [(1, (2, 1)), (2, (1, 2)), (3, (1, 2))])
def test_without_a_pose_the_motion_is_a_phase_plot_or_the_one_state_over_time(size, last):
    (robot,) = Document(demo_page(*scene(size))).figures[0]["frames"][-1]["data"]
    assert (*robot["x"], *robot["y"]) == pytest.approx(last)


def test_the_outline_and_a_moving_disc_are_animated():
    def declare(ocp, x):
        ocp.pose(x)
        ocp.outline([[x[0], x[1]], [x[0] + 1, x[1]]])

    frames = Document(demo_page(*scene(2, declare, Obstacles([[3, 0]], [0.5], [[0, 1]])))).figures[0]["frames"]
    robot, disc = frames[-1]["data"]
    assert (*robot["x"], *robot["y"]) == pytest.approx((1, 2, 2, 2))
    assert np.hypot(disc["x"] - 3, disc["y"] - 2)[:-1] == pytest.approx(0.5)


def test_in_space_obstacles_are_spheres_and_the_arrow_points_along_the_heading():
    arguments = scene(3, lambda ocp, x: ocp.pose(x, heading=ca.SX(np.pi / 2)), Obstacles([[3, 0, 1]], [0.5]))
    motion = Document(demo_page(*arguments)).figures[0]
    sphere, arrow = named(motion, "obstacles"), named(motion, "robot")
    assert np.linalg.norm([sphere["x"] - 3, sphere["y"], sphere["z"] - 1], axis=0) == pytest.approx(0.5)
    assert arrow["x"][0] == pytest.approx(0) and arrow["y"][0] > 0


def test_a_plan_of_no_duration_has_a_page():
    assert len(Document(demo_page(*scene(2, lambda ocp, x: ocp.pose(x), seconds=0))).figures) == 4


def test_a_rollout_that_diverged_is_drawn_as_far_as_it_got():
    planner, plan, result, timings = scene(2)
    result.states[11:] = np.nan
    document = Document(demo_page(planner, plan, replace(result, error=result.states[-1]), timings))
    assert "missed" in document.text
    assert named(document.figures[0], "tracked")["x"][-1] == pytest.approx(0.5)


def test_a_refusal_has_a_page_that_says_why():
    planner, _, _, _ = scene(2)
    record = SimpleNamespace(certificate=lambda: Certificate((Check("wall", -0.5, 1, 1e-6, "path"),)), candidates=tuple)
    request = np.zeros(planner.formulation.request.size)
    refusal = Plan(planner.formulation, request, None, record, status=Status.REFUSED, message="It hits the wall.")
    assert {"It hits the wall.", "refused", "wall", "failed"} <= set(
        Document(demo_page(planner, refusal, None, {})).text
    )


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "0"), (3.21e-7, "0.321 µs"), (0.01234, "12.3 ms"), (0.9996, "1 s"), (1234, "1230 s")]
)
def test_durations_are_written_in_a_fitting_unit(seconds, text):
    assert format_seconds(seconds) == text
