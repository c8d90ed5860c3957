"""A coarse graph of the survey, for looking ahead: one node for each connected part of a block."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wayfield.compiled import inlined, kernel
from wayfield.mapping.survey import CELL_M
from wayfield.maps.grid import Cells, Floats, Ids, Mask

BLOCK_CELLS = 5
CUT_OFF_M = 10_000.0
_MOST_LINKS = 12
_SAME_SIDE_M = 2.0
"""Neighbouring cells whose travel differs by more than this have a thin wall between them."""


@dataclass(frozen=True)
class Roadmap:
    """Nodes about a metre apart.

    Attributes:
        node_at: (H, W) each cell's node, or -1.
        cells_rc: (N, 2) each node's cell: the most central one, and a reachable one if it has any.
        links: (N, 12) each node's neighbours, then -1.
        link_m: (N, 12) the length of each link.
    """

    node_at: Ids
    cells_rc: Cells
    links: Ids
    link_m: Floats

    def __len__(self) -> int:
        return len(self.cells_rc)

    def tree(self, root: int, within_m: float = math.inf) -> tuple[Floats, Ids]:
        """Shortest paths from a node: each node's distance [m], or inf, and its parent, or -1."""
        distance_m = np.full(len(self), np.inf)
        parents = np.full(len(self), -1, np.int32)
        distance_m[root] = 0
        queue = np.empty(len(self), np.int32)
        queued = np.zeros(len(self), np.bool_)
        _grow_tree(
            self.links, self.link_m, int(root), float(within_m), distance_m, parents, queue, queued
        )
        return distance_m, parents

    def nodes_of(self, cells_rc: Cells) -> Ids:
        """The node of each cell (K, 2)."""
        return self.node_at[cells_rc[:, 0], cells_rc[:, 1]]

    def through(self, cells_rc: Cells) -> "Roadmap":
        """The same graph with nodes moved to cells (K, 2); of several in one node, the first."""
        nodes, firsts = np.unique(self.nodes_of(cells_rc), return_index=True)
        moved_rc = self.cells_rc.copy()
        moved_rc[nodes] = cells_rc[firsts]
        return replace(self, cells_rc=moved_rc)

    def distances_m(self, nodes: Ids) -> Floats:
        """The lengths (K, N) from the given nodes to all nodes; long but finite where cut off."""
        rows = np.array([self.tree(node)[0] for node in nodes]).reshape(len(nodes), len(self))
        return np.asarray(np.minimum(rows, CUT_OFF_M))


def build_roadmap(travel_m: Floats, hoped: Mask | None = None) -> Roadmap:
    """Cover the reachable cells, and any unknown ones that are `hoped` to be free."""
    passable = np.isfinite(travel_m)
    if hoped is not None:
        passable |= hoped
    passable[[0, -1]] = passable[:, [0, -1]] = False
    node_at = np.full(travel_m.shape, -1, np.int32)
    cells_rc = np.empty((np.count_nonzero(passable), 2), np.int64)
    stack = np.empty((BLOCK_CELLS**2, 2), np.int64)
    count = _place_nodes(passable, travel_m, node_at, cells_rc, stack)
    links = np.full((count, _MOST_LINKS), -1, np.int32)
    link_m = np.zeros((count, _MOST_LINKS))
    _link_nodes(node_at, travel_m, cells_rc, links, link_m)
    return Roadmap(node_at, cells_rc[:count], links, link_m)


@inlined
def _parted(travel_m: float, other_m: float) -> bool:
    return _SAME_SIDE_M < abs(travel_m - other_m) < np.inf


@kernel
def _place_nodes(
    passable: Mask, travel_m: Floats, node_at: Ids, cells_rc: Cells, stack: Cells
) -> int:
    count = 0
    for row in range(passable.shape[0]):
        for column in range(passable.shape[1]):
            if not passable[row, column] or node_at[row, column] >= 0:
                continue
            middle_row = row - row % BLOCK_CELLS + BLOCK_CELLS // 2
            middle_column = column - column % BLOCK_CELLS + BLOCK_CELLS // 2
            node_at[row, column], stack[0, 0], stack[0, 1] = count, row, column
            depth, best = 1, np.inf
            while depth:
                depth -= 1
                y, x = stack[depth, 0], stack[depth, 1]
                off_centre = (y - middle_row) ** 2 + (x - middle_column) ** 2
                if travel_m[y, x] == np.inf:
                    off_centre += BLOCK_CELLS**2
                if off_centre < best:
                    best, cells_rc[count, 0], cells_rc[count, 1] = off_centre, y, x
                for r, c in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                    inside = max(abs(r - middle_row), abs(c - middle_column)) <= BLOCK_CELLS // 2
                    fresh = inside and passable[r, c] and node_at[r, c] < 0
                    if fresh and not _parted(travel_m[y, x], travel_m[r, c]):
                        node_at[r, c], stack[depth, 0], stack[depth, 1] = count, r, c
                        depth += 1
            count += 1
    return count


@kernel
def _link_nodes(
    node_at: Ids, travel_m: Floats, cells_rc: Cells, links: Ids, link_m: Floats
) -> None:
    for row in range(1, node_at.shape[0] - 1):
        for column in range(1, node_at.shape[1] - 1):
            node = node_at[row, column]
            if node < 0:
                continue
            for rows, columns in ((0, 1), (1, 0), (1, 1), (1, -1)):
                r, c = row + rows, column + columns
                other = node_at[r, c]
                if other == node or min(other, node_at[r, column], node_at[row, c]) < 0:
                    continue
                slot = 0
                while slot < _MOST_LINKS and 0 <= links[node, slot] != other:
                    slot += 1
                is_new = slot < _MOST_LINKS and links[node, slot] < 0
                if is_new and not _parted(travel_m[row, column], travel_m[r, c]):
                    up = cells_rc[node, 0] - cells_rc[other, 0]
                    along = cells_rc[node, 1] - cells_rc[other, 1]
                    length_m = CELL_M * math.sqrt(up * up + along * along)
                    links[node, slot], link_m[node, slot] = other, length_m
                    for back in range(_MOST_LINKS):
                        if links[other, back] < 0:
                            links[other, back], link_m[other, back] = node, length_m
                            break


@kernel
def _grow_tree(
    links: Ids,
    link_m: Floats,
    root: int,
    within_m: float,
    distance_m: Floats,
    parents: Ids,
    queue: Ids,
    queued: Mask,
) -> None:
    """Correct labels first in, first out: links are so alike that few nodes are visited twice."""
    size = len(queue)
    queue[0], head, waiting = root, 0, 1
    while waiting:
        node = queue[head]
        head, waiting, queued[node] = head + 1 if head + 1 < size else 0, waiting - 1, False
        for slot in range(_MOST_LINKS):
            other = links[node, slot]
            if other < 0:
                break
            length_m = distance_m[node] + link_m[node, slot]
            if length_m < distance_m[other] - 1e-9 and length_m <= within_m:
                distance_m[other], parents[other] = length_m, node
                if not queued[other]:
                    tail = head + waiting
                    queue[tail if tail < size else tail - size], queued[other] = other, True
                    waiting += 1
