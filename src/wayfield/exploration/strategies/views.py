"""What a sensor would newly see from each of many viewpoints, on a map that is partly a guess."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wayfield.compiled import kernel
from wayfield.mapping.survey import CELL_AREA_M2, CELL_M, Survey
from wayfield.maps.grid import Cells, Floats, Ids, Mask, Singles

PATCH_CELLS = 3
RAYS = 96
RAY_BEARINGS_RAD = (np.arange(RAYS) + 0.5) * math.tau / RAYS
"""In the survey's frame."""

_FAINTEST = 0.03
"""A ray stops when it is less likely than this to get any further."""


@dataclass(frozen=True)
class Hidden:
    """What one sensor has yet to see. Both arrays have the survey's shape.

    Attributes:
        clarity: The chance that a ray passes each cell.
        worth: What it is worth to look at each cell, as a share of its area.
    """

    clarity: Singles
    worth: Singles

    @classmethod
    def unmapped(cls, survey: Survey, ignored: Mask) -> "Hidden":
        """For the lidar, if all unknown space were free."""
        clear = ~survey.walls & ~ignored
        return cls(clear.astype(np.float32), (clear & survey.unknown).astype(np.float32))


@dataclass(frozen=True)
class Views:
    """For each viewpoint, the small square patches in which it would see something new.

    Viewpoint v has the entries `starts[v]` to `starts[v + 1]`. Two viewpoints that list the same
    patch see the same thing, so a plan that passes both counts it once.

    Attributes:
        starts: (V + 1,).
        patches: (E,) each entry's patch, below `patch_count`.
        area_m2: (E,) the area to expect there.
        rays: (E,) the ray that sees it, as an index into `RAY_BEARINGS_RAD`.
    """

    starts: Cells
    patches: Ids
    area_m2: Singles
    rays: NDArray[np.uint8]
    patch_count: int

    @property
    def viewpoints(self) -> Cells:
        """(E,) the viewpoint of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def areas_m2(self) -> Floats:
        """(V,) all that each viewpoint would see, looking all round."""
        totals = np.bincount(self.viewpoints, self.area_m2, len(self.starts) - 1)
        return totals.astype(np.float64)

    def areas_facing_m2(self, headings_rad: Floats, fov_rad: float) -> Floats:
        """(V, headings) what each viewpoint would see at each heading in the survey's frame."""
        size = (len(self.starts) - 1) * RAYS
        by_ray = np.bincount(self.viewpoints * RAYS + self.rays, self.area_m2, size)
        covered = in_field_of_view(headings_rad, fov_rad).astype(np.float64)
        return np.asarray(by_ray.reshape(-1, RAYS) @ covered.T)


def in_field_of_view(headings_rad: Floats, fov_rad: float) -> Mask:
    """Which rays (headings, RAYS) a sensor covers at each heading in the survey's frame."""
    return np.cos(RAY_BEARINGS_RAD - headings_rad[:, None]) >= math.cos(fov_rad / 2) - 1e-6


def look(hidden: Hidden, cells_rc: Cells, range_m: float) -> Views:
    """Cast rays all round from the centre of each of the survey's cells (V, 2)."""
    height, width = hidden.clarity.shape
    steps_rc, step_m2 = _fan(min(math.ceil(range_m / CELL_M), max(height, width)))
    # The rim stops every ray, so the kernel needs no bounds.
    clarity = hidden.clarity.copy()
    clarity[[0, -1]] = clarity[:, [0, -1]] = 0
    cells = cells_rc.clip(1, (height - 2, width - 2)) @ np.array([width, 1])
    patch_at = _patches(height, width)
    patch_count = int(patch_at[-1]) + 1
    most = len(cells) * min(step_m2.size, (2 * step_m2.shape[1] // PATCH_CELLS + 3) ** 2)
    patches, rays = np.empty(most, np.int32), np.empty(most, np.uint8)
    area_m2 = np.empty(most, np.float32)
    starts = np.zeros(len(cells) + 1, np.int64)
    _look(
        clarity.ravel(), hidden.worth.ravel(), patch_at, cells, steps_rc @ np.array([width, 1]),
        step_m2, np.full(patch_count, -1), starts, patches, area_m2, rays,
    )  # fmt: skip
    end = starts[-1]
    return Views(starts, patches[:end], area_m2[:end], rays[:end], patch_count)


@functools.lru_cache(maxsize=4)
def _patches(height: int, width: int) -> Ids:
    rows, columns = np.indices((height, width), np.int32) // PATCH_CELLS
    return np.asarray(rows * (columns.max() + 1) + columns).ravel()


@functools.lru_cache(maxsize=8)
def _fan(range_cells: int) -> tuple[Cells, Singles]:
    """Each ray's cells (rays, steps, 2), and the area that each stands for; 0 past the range."""
    directions = np.column_stack([np.sin(RAY_BEARINGS_RAD), np.cos(RAY_BEARINGS_RAD)])
    stride = 1 / np.abs(directions).max(axis=1, keepdims=True)
    lengths = stride * np.arange(1, range_cells + 1)
    steps_rc = np.rint(lengths[:, :, None] * directions[:, None]).astype(np.int64)
    step_m2 = (lengths <= range_cells) * lengths * stride * math.tau / RAYS * CELL_AREA_M2
    return steps_rc, step_m2.astype(np.float32)


@kernel
def _look(
    clarity: Singles,
    worth: Singles,
    patch_at: Ids,
    cells: Cells,
    steps: Cells,
    step_m2: Singles,
    entry_of: Cells,
    starts: Cells,
    patches: Ids,
    area_m2: Singles,
    rays: NDArray[np.uint8],
) -> None:
    end = 0
    for view in range(len(cells)):
        start = end
        for ray in range(steps.shape[0]):
            reaches = np.float32(1.0)
            for step in range(steps.shape[1]):
                cell = np.uintp(cells[view] + steps[ray, step])
                if clarity[cell] == 0 or step_m2[ray, step] == 0:
                    break
                if worth[cell] > 0:
                    patch = patch_at[cell]
                    if entry_of[patch] < start:
                        entry_of[patch], patches[end], area_m2[end] = end, patch, 0
                        rays[end] = ray
                        end += 1
                    area_m2[entry_of[patch]] += reaches * worth[cell] * step_m2[ray, step]
                reaches *= clarity[cell]
                if reaches < _FAINTEST:
                    break
        starts[view + 1] = end
