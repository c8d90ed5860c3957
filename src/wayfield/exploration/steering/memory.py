"""What the explorer remembers of its goals, so that it never tries the same thing for ever."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wayfield.exploration.situation import Situation
from wayfield.mapping.rays import visible_cells
from wayfield.mapping.survey import CELL_M, Layer, Survey
from wayfield.maps.grid import Cells, Floats, Mask, Point, Pose
from wayfield.maps.inflation import body_fits

MOST_TRIES = 3
_SET_ASIDE_RADIUS_M = 1.0
_RETRY_AFTER_M = 20.0
_PLAIN_SIGHT_M = 2.0
_MOVED_WALL_CELLS = 20
_MOVED_WALL_SHARE = 0.1


class Failure(NamedTuple):
    """A place where goals have failed, and the distance from which it may be tried again."""

    x: float
    y: float
    tries: int
    retry_at_m: float


class Memory:
    """Goals that failed, and frontiers that a visit did not clear.

    Attributes:
        ignored: The unknown cells given up on.
        stood: The cells where the robot has arrived at a goal.
        failures: The places where goals failed.
    """

    def __init__(self) -> None:
        self.ignored = Layer(np.bool_)
        self.stood = Layer(np.bool_)
        self.failures: tuple[Failure, ...] = ()
        self._walls = Layer(np.bool_)
        self._open_cells_when_given_up = math.inf

    def note_failure(self, survey: Survey, goal_xy: Point, distance_m: float) -> None:
        """Set a goal and its surroundings aside, for longer each time."""
        near = [f for f in self.failures if math.dist(f[:2], goal_xy) < _SET_ASIDE_RADIUS_M]
        renewed = [
            Failure(x, y, tries + 1, distance_m + _RETRY_AFTER_M * (tries + 1))
            for x, y, tries, _ in near or [Failure(*goal_xy, 0, 0.0)]
        ]
        self.failures = (*(f for f in self.failures if f not in near), *renewed)
        self._note_walls(survey)

    def set_aside(self, goals_xy: Floats, distance_m: float) -> tuple[Mask, Mask]:
        """Which goals (K, 2) wait for a retry, and which have failed too often to get one."""
        waiting, abandoned = np.zeros((2, len(goals_xy)), np.bool_)
        for failure in self.failures:
            near = np.hypot(*(goals_xy - failure[:2]).T) < _SET_ASIDE_RADIUS_M
            if failure.tries >= MOST_TRIES:
                abandoned |= near
            elif distance_m < failure.retry_at_m:
                waiting |= near
        return waiting, abandoned

    def is_outdated(self, survey: Survey) -> bool:
        """Whether walls have moved since something was given up on, as at a loop closure."""
        then = self._walls.on(survey)
        moved = np.count_nonzero(then & body_fits(~survey.walls, 1.0))
        return bool(moved > max(_MOVED_WALL_CELLS, _MOVED_WALL_SHARE * np.count_nonzero(then)))

    def note_arrival(self, situation: Situation, goal: Pose, within_m: float) -> bool:
        """Give up on the frontier cells that should have been revealed from this goal.

        Returns:
            Whether there were any.
        """
        survey = situation.survey
        self.stood.on(survey)[tuple(survey.cell_of(goal[:2]))] = True
        faced_rc = faced_frontier(situation, goal, within_m)
        if not len(faced_rc):
            return False
        ignored = self.ignored.on(survey)
        ignored[tuple(faced_rc.T)] = True
        ignored.reshape(-1)[_unknown_in_plain_sight(situation, goal)] = True
        self._open_cells_when_given_up = int(np.count_nonzero(survey.open))
        self._note_walls(survey)
        return True

    def reconsider(self, survey: Survey) -> bool:
        """Take back what was given up on, if floor found since may offer a better look at it."""
        if np.count_nonzero(survey.open) <= self._open_cells_when_given_up:
            return False
        self.ignored, self._open_cells_when_given_up = Layer(np.bool_), math.inf
        return True

    def reopen(self, situation: Situation) -> bool:
        """Take back what was given up on from afar, if the robot can now get nearer than it did."""
        survey = situation.survey
        ignored, reach = self.ignored.on(survey), round(_PLAIN_SIGHT_M / CELL_M)
        if not ignored.any():
            return False
        cells_rc, standpoints_rc = self.given_up(situation)
        unvisited = body_fits(~np.pad(self.stood.on(survey), reach), reach)
        untried = unvisited[tuple(standpoints_rc.T + reach)]
        ignored[tuple(cells_rc[untried].T)] = False
        return bool(untried.any())

    def given_up(self, situation: Situation) -> tuple[Cells, Cells]:
        """The frontier cells (N, 2) given up on that the robot could look at, and from where."""
        ignored = self.ignored.on(situation.survey)
        frontier = replace(situation, ignored=situation.ignored & ~ignored).frontier
        wanted = ignored[tuple(frontier.cells_rc.T)]
        return frontier.cells_rc[wanted], frontier.standpoints_rc[wanted]

    def _note_walls(self, survey: Survey) -> None:
        walls = self._walls.on(survey)
        walls |= survey.walls


def _unknown_in_plain_sight(situation: Situation, goal: Pose) -> Cells:
    """As flat indices. A frontier that stays, as at glass or in the open, stays all along."""
    survey, lidar = situation.survey, situation.robot.lidar
    blocked = ~survey.open
    blocked[tuple(situation.frontier.cells_rc.T)] = False
    angles_rad = goal[2] - survey.anchor[2] + np.linspace(-0.5, 0.5, 128) * lidar.fov_rad
    reach_cells = min(_PLAIN_SIGHT_M, lidar.range_m / 2) / CELL_M
    in_sight = visible_cells(blocked, survey.rc_from_xy(goal[:2]), angles_rad, reach_cells)
    return in_sight[survey.unknown.reshape(-1)[in_sight]]


def faced_frontier(situation: Situation, goal: Pose, within_m: float) -> Cells:
    """The frontier cells (N, 2) whose standpoint is this goal, and that the lidar faces there."""
    survey, frontier = situation.survey, situation.frontier
    offsets_rc = frontier.standpoints_rc + 0.5 - survey.rc_from_xy(goal[:2])
    here = np.hypot(*offsets_rc.T) * CELL_M <= within_m
    bearings_rad = np.arctan2(*(frontier.cells_rc - frontier.standpoints_rc).T)
    facing = np.cos(bearings_rad - (goal[2] - survey.anchor[2]))
    ahead = facing >= math.cos(situation.robot.lidar.fov_rad / 2) - 1e-6
    return np.compress(here & ahead, frontier.cells_rc, axis=0)
