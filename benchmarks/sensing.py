"""Milliseconds of processor time from a sensor's message to obstacles, for small and large ones.

python benchmarks/sensing.py
"""

import time
from array import array

import numpy as np
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from nmoe_planner.ros import readings
from nmoe_planner.ros.conversions import write_cloud
from nmoe_planner.world.memory import Memory, Sensing
from nmoe_planner.world.sweeps import Cloud
from nmoe_planner.world.transforms import IDENTITY, Motion

SENSING, BODY, RNG = (
    Sensing(2, reach=4.8, radius=0.3),
    Motion(IDENTITY, np.zeros(3), np.zeros(3)),
    np.random.default_rng(0),
)


def sweeps(read):
    memory = Memory(SENSING)
    return lambda: (memory.take(read(), 0, BODY, IDENTITY), memory.obstacles)[1]


def scan(beams):
    ranges = (3 + np.sin(np.linspace(0, 30, beams))).astype(np.float32)
    message = LaserScan(angle_increment=6.28 / beams, range_max=10.0, ranges=array("f", ranges.tobytes()))
    return sweeps(lambda: readings.read_scan(message, 4, False))


def cloud(rows, columns):
    """A depth camera's view of the floor and of a wall three metres ahead."""
    left, up = np.meshgrid(np.linspace(-0.8, 0.8, columns), np.linspace(-0.5, 0.5, rows))
    depths = np.minimum(3, 0.4 / np.maximum(-up, 1e-6)) * RNG.normal(1, 0.005, up.shape)
    message = write_cloud(Header(), np.stack([depths, depths * left, depths * up], axis=-1).reshape(-1, 3))
    return sweeps(lambda: Cloud(readings.read_cloud(message), np.zeros(3)))


def grid(side):
    message = OccupancyGrid(data=array("b", (100 * (RNG.random(side**2) < 0.02)).astype(np.int8).tobytes()))
    info = message.info
    info.width, info.height, info.resolution = side, side, 0.05
    info.origin.position.x = info.origin.position.y = -side * 0.025
    return lambda: readings.read_grid(message, 100, False).obstacles(IDENTITY, IDENTITY, SENSING)


if __name__ == "__main__":
    for make, sizes in {scan: [[360], [1080], [10_000]], cloud: [[120, 160], [480, 640]], grid: [[60], [4000]]}.items():
        for size in sizes:
            work = make(*size)
            count, began = len(work()), time.process_time()
            for _ in range(20):
                work()
            milliseconds = 1000 * (time.process_time() - began) / 20
            print(f"{make.__name__} {' by '.join(map(str, size))}: {milliseconds:.2f} ms, {count} discs")
