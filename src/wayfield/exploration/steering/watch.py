"""Keeping watch on a real robot: its clock, its motion, and whether pose and map are alive."""

import math

from wayfield.errors import require_number
from wayfield.exploration.decision import PAUSED, WAITING, Halt
from wayfield.exploration.settings import Timeouts
from wayfield.maps.grid import Point, Pose, wrap_angle

STALE_MAP = Halt(WAITING, "The map is stale: it has stopped following the robot.")
_MAP_AWAITED = Halt(WAITING, "Waiting for a fresh map.")

_AT_REST_M = 1e-3
_YAW_JITTER_RAD = 0.05
# Without a clock, a step stands for a mapper's usual period, or for its travel at a slow pace.
_UNTIMED_STEP_S = 3.0
_UNTIMED_SPEED_M_S = 0.3

_GROUND_M = 0.25
_LOOKAHEAD_S = 0.5
_MAP_LATENCY_S = 1.0
_UNMAPPED_MOVE_M = 1.5


class Watch:
    """Follows the poses and stamps that `Explorer.step` is given.

    Attributes:
        now_s: The time at work since the first step: a pause or a stale pose stops it. It never
            runs backwards, even if the clock does.
        is_paused: Whether the operator has paused the run.
        start: The first pose.
        pose: The latest one.
        has_moved: Whether it differs from the one before.
        turned_rad: All the turning so far.
        is_live: Whether maps come with stamps, and so may lag behind the robot.
    """

    def __init__(self, timeouts: Timeouts) -> None:
        self.timeouts = timeouts
        self.now_s = self.turned_rad = 0.0
        self.start: Pose = (0.0, 0.0, 0.0)
        self.pose = self.start
        self.is_paused = self.has_moved = self.is_live = False
        self._has_begun = False
        self._clock_s: float | None = None
        self._velocity_xy: Point = (0.0, 0.0)
        self._measured_yaw = self._pose_age_s = 0.0
        self._map_stamp: float | None = None
        self._mapped_at_s, self._mapped_xy = 0.0, (0.0, 0.0)
        self._awaited: tuple[float, bool] | None = None
        self._delay = (0.0, "")
        self._ground: set[tuple[float, float]] = set()
        self._progressed_at_s = 0.0

    def tick(
        self, pose: Pose, time: float | None, pose_time: float | None, map_time: float | None
    ) -> None:
        """Take one step's pose and stamps."""
        if pose_time is not None or map_time is not None:
            require_number("With pose_time or map_time, time", time)  # type: ignore[arg-type]
        self.is_live = map_time is not None
        if not self._has_begun:
            self._has_begun, self.start, self.pose, self._measured_yaw = True, pose, pose, pose[2]
        self._pose_age_s = 0.0
        if time is not None and pose_time is not None:
            self._pose_age_s = time - require_number("pose_time", pose_time)
        self._move_to(pose, time)
        if map_time is not None and require_number("map_time", map_time) != self._map_stamp:
            self._map_stamp, self._mapped_at_s, self._mapped_xy = map_time, self.now_s, pose[:2]
        if (square := (pose[0] // _GROUND_M, pose[1] // _GROUND_M)) not in self._ground:
            self._ground.add(square)
            self._progressed_at_s = self.now_s

    def expect_progress(self) -> None:
        """Start afresh, as for a new goal: all ground is new again."""
        self._ground = {(self.pose[0] // _GROUND_M, self.pose[1] // _GROUND_M)}
        self._progressed_at_s = self.now_s

    @property
    def idle_s(self) -> float:
        """How long the robot has stood still, or gone to and fro on the same ground."""
        return self.now_s - self._progressed_at_s

    def ahead_xy(self, at_most_m: float) -> Point:
        """Where the robot will be in a moment, if it keeps going."""
        speed_m_s = math.hypot(*self._velocity_xy)
        ahead_s = min(_LOOKAHEAD_S, at_most_m / speed_m_s) if speed_m_s else 0.0
        (x, y, _), (x_m_s, y_m_s) = self.pose, self._velocity_xy
        return x + ahead_s * x_m_s, y + ahead_s * y_m_s

    def delay(self, seconds: float, reason: str) -> Halt:
        """Have the robot stand still for a while."""
        self._delay = self.now_s + seconds, reason
        return Halt(WAITING, reason)

    def await_map(self, must_come: bool) -> Halt:
        """Have the robot stand still until the map shows what it sees from here.

        A mapper may keep silent when nothing has changed, so the wait times out. It does not if
        the map `must_come` and the robot has moved since the last one: that map is stale.
        """
        self._awaited = self.now_s, must_come
        return _MAP_AWAITED

    def stop_waiting(self) -> None:
        """End any wait, except that for a fresh pose."""
        self._awaited, self._delay = None, (0.0, "")

    def interruption(self) -> Halt | None:
        """A pause, or a pose too old to act on. The goal stands, and is taken up again after."""
        if self.is_paused:
            return Halt(PAUSED, "Paused by the operator.")
        if self._pose_age_s <= self.timeouts.pose_s:
            return None
        return Halt(WAITING, f"The pose is stale: it is over {self.timeouts.pose_s:g} s old.")

    def wait(self) -> Halt | None:
        """The delay or the wait for a map that is under way, if one is."""
        if self.now_s < self._delay[0]:
            return Halt(WAITING, self._delay[1])
        if self._awaited and self._mapped_at_s < self._awaited[0] + _MAP_LATENCY_S:
            since_s, must_come = self._awaited
            if self.now_s < since_s + self.timeouts.map_s:
                return _MAP_AWAITED
            if must_come and math.dist(self.pose[:2], self._mapped_xy) > _UNMAPPED_MOVE_M:
                return STALE_MAP
        self._awaited = None
        return None

    def _move_to(self, pose: Pose, time: float | None) -> None:
        x_m, y_m = pose[0] - self.pose[0], pose[1] - self.pose[1]
        moved_m = math.hypot(x_m, y_m)
        self.pose, self.has_moved = pose, moved_m > _AT_REST_M
        if time is None:
            elapsed_s = moved_m / _UNTIMED_SPEED_M_S if self.has_moved else _UNTIMED_STEP_S
        else:
            elapsed_s = 0.0 if self._clock_s is None else max(time - self._clock_s, 0.0)
        self._clock_s = time
        if not self.interruption():
            self.now_s += elapsed_s
        if elapsed_s:
            self._velocity_xy = x_m / elapsed_s, y_m / elapsed_s
        turn_rad = abs(wrap_angle(pose[2] - self._measured_yaw))
        if turn_rad >= _YAW_JITTER_RAD * self.is_live:
            self.turned_rad += turn_rad
            self._measured_yaw = pose[2]
