"""Noticing that a robot is stuck, or keeps being sent to the same places for nothing."""

import math
from itertools import pairwise

from wayfield.maps.grid import Point, Pose

_NEWS_M2 = 1.0
_SAME_PLACE_M = 0.5


class Setbacks:
    """Counts goals that bring nothing.

    Attributes:
        stalls: How many goals have timed out since the robot last got anywhere.
        failed_at_s: When a goal last failed, in that way or another.
        is_circling: Whether a goal has come round a third time with nothing gained.
    """

    def __init__(self) -> None:
        self.stalls = 0
        self.failed_at_s = -math.inf
        self.is_circling = False
        self._stalled_xy: Point = (math.inf, math.inf)
        self._goals: list[Pose] = []
        self._gained = 0.0

    def note_position(self, position_xy: Point, gained: float) -> None:
        """Forget the stalls if the robot has got away, and the goals if it has seen news."""
        if math.dist(position_xy, self._stalled_xy) > _SAME_PLACE_M:
            self.stalls = 0
        if gained > self._gained + _NEWS_M2:
            self._gained, self._goals, self.is_circling = gained, [], False

    def note_stall(self, position_xy: Point) -> None:
        """A goal has timed out, with the robot at this position."""
        if not self.stalls:
            self._stalled_xy = position_xy
        self.stalls += 1

    def note_goal(self, goal: Pose) -> int:
        """A goal has been given. Returns how often it has come round since the last news.

        Small steps from one goal to the next, as round a corner, are no going round.
        """
        goals = self._goals
        goals.append(goal)
        is_near = [math.dist(goal[:2], each[:2]) < _SAME_PLACE_M for each in goals]
        visits = sum(now and not before for before, now in pairwise([False, *is_near]))
        times = max(visits, sum(math.dist(goal, each) < 1e-6 for each in goals))
        self.is_circling |= times >= 3
        return times
