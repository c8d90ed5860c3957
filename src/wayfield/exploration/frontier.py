"""The edge of the known map, and where the robot can stand to look past it."""

import math
from dataclasses import dataclass

import numpy as np

from wayfield.compiled import kernel
from wayfield.mapping.survey import CELL_M, OPEN, WALL, States, Survey
from wayfield.maps.grid import Cells, Floats, Ids, Mask

GOAL_TOLERANCE_M = 0.3
"""A navigation stack may call a goal this near reached, without moving."""

_PEEK_M = 0.4
"""How far into a space too tight for its body the robot is taken to see."""


@dataclass(frozen=True)
class Frontier:
    """The unknown survey cells that touch open ones.

    Attributes:
        shape: The survey's.
        cells_rc: (N, 2) those that the robot can get a look at, the nearest first. Any that it
            would look at from where it already stands come last.
        standpoints_rc: (N, 2) the nearest reachable cell to each.
        unreachable_rc: (M, 2) the others, such as those beyond a gap too narrow for the body.
    """

    shape: tuple[int, ...]
    cells_rc: Cells
    standpoints_rc: Cells
    unreachable_rc: Cells


def find_frontier(
    survey: Survey, travel_m: Floats, roomy: Mask, ignored: Mask, radius_m: float
) -> Frontier:
    """Find the frontier, less the `ignored` cells. All arrays have the survey's shape."""
    states, width = survey.states, survey.states.shape[1]
    standpoint_of = np.full(states.size, -1, np.int32)
    queue = np.empty(states.size, np.int32)
    peek_cells = math.ceil((radius_m + _PEEK_M) / CELL_M)
    flat = (states.ravel(), travel_m.ravel())
    _spread_standpoints(*flat, roomy.ravel(), width, peek_cells, standpoint_of, queue)
    cells = queue[: _find_edge(*flat, ignored.ravel(), width, standpoint_of, queue)]
    reachable = standpoint_of[cells] >= 0
    cells, unreachable = cells[reachable], cells[~reachable]
    away_m = travel_m.ravel()[standpoint_of[cells]]
    cells = cells[np.where(away_m < GOAL_TOLERANCE_M, np.inf, away_m).argsort(kind="stable")]
    parts = (cells, standpoint_of[cells], unreachable)
    return Frontier(
        states.shape, *(np.column_stack(np.divmod(each.astype(np.int64), width)) for each in parts)
    )


def group_cells(shape: tuple[int, ...], cells_rc: Cells, reach_m: float) -> tuple[Cells, Cells]:
    """Join touching frontier cells into pieces, each within `reach_m` of its earliest cell.

    Returns:
        Each cell's piece (N,), and each piece's earliest cell (K,) as an index into `cells_rc`.
    """
    index_at = np.full(shape, -1, np.int32)
    index_at[tuple(cells_rc.T)] = np.arange(len(cells_rc))
    pieces, firsts, stack = np.full((3, len(cells_rc)), -1, np.int64)
    count = _group(index_at, cells_rc, reach_m / CELL_M, pieces, firsts, stack)
    return pieces, firsts[:count]


# The survey keeps a rim of two unknown cells, so open and frontier cells have all their neighbours.


@kernel
def _spread_standpoints(
    states: States,
    travel_m: Floats,
    roomy: Mask,
    width: int,
    peek_cells: int,
    standpoint_of: Ids,
    queue: Ids,
) -> None:
    """Flood from reachable cells: all the way where there is room, then a little way further."""
    end = 0
    for cell in range(len(states)):
        if states[cell] & OPEN and travel_m[cell] < np.inf:
            standpoint_of[cell] = cell
            for beside in (cell - 1, cell + 1, cell - width, cell + width):
                if states[beside] & OPEN and travel_m[beside] == np.inf:
                    queue[end] = cell
                    end += 1
                    break
    for tight in (False, True):
        at, depth, depth_end = 0, 0, end
        while at < end and not (tight and depth == peek_cells):
            cell = queue[at]
            for beside in (cell - 1, cell + 1, cell - width, cell + width):
                if states[beside] & OPEN and standpoint_of[beside] < 0 and (tight or roomy[beside]):
                    standpoint_of[beside] = standpoint_of[cell]
                    queue[end] = beside
                    end += 1
            at += 1
            if at == depth_end:
                depth, depth_end = depth + 1, end


@kernel
def _find_edge(
    states: States,
    travel_m: Floats,
    ignored: Mask,
    width: int,
    standpoint_of: Ids,
    found: Ids,
) -> int:
    """List the frontier's cells, and give each the nearest standpoint of its open neighbours."""
    count = 0
    for cell in range(width, len(states) - width):
        around = states[cell - 1] | states[cell + 1] | states[cell - width] | states[cell + width]
        if not around & OPEN or states[cell] & (OPEN | WALL) or ignored[cell]:
            continue
        found[count] = cell
        count += 1
        nearest_m = np.inf
        for beside in (cell - 1, cell + 1, cell - width, cell + width):
            standpoint = standpoint_of[beside]
            if states[beside] & OPEN and standpoint >= 0 and travel_m[standpoint] < nearest_m:
                nearest_m, standpoint_of[cell] = travel_m[standpoint], standpoint
    return count


@kernel
def _group(
    index_at: Ids,
    cells_rc: Cells,
    reach_cells: float,
    pieces: Cells,
    firsts: Cells,
    stack: Cells,
) -> int:
    count = 0
    for first in range(len(cells_rc)):
        if pieces[first] >= 0:
            continue
        pieces[first], firsts[count], stack[0], depth = count, first, first, 1
        while depth:
            depth -= 1
            row, column = cells_rc[stack[depth], 0], cells_rc[stack[depth], 1]
            for r in range(row - 1, row + 2):
                for c in range(column - 1, column + 2):
                    other = index_at[r, c]
                    if other < 0 or pieces[other] >= 0:
                        continue
                    if math.hypot(r - cells_rc[first, 0], c - cells_rc[first, 1]) <= reach_cells:
                        pieces[other], stack[depth] = count, other
                        depth += 1
        count += 1
    return count
