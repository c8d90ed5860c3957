import numpy as np
import pytest

from wayfield.errors import SettingError
from wayfield.exploration.value.adaptation import Adaptation, AdaptiveHeads, Transition

STATES = np.eye(4)
REWARDS = np.array([1.0, 0.0, 2.0, 0.5])
DISCOUNT = 0.8
TRUE = np.linalg.solve(np.eye(4) - DISCOUNT * np.roll(np.eye(4), 1, axis=1), REWARDS)


def drive_round(heads, steps, rewards=REWARDS):
    for step in range(steps):
        here, there = STATES[step % 4], STATES[(step + 1) % 4]
        heads.update(Transition(here, rewards[step % 4], DISCOUNT, there, 2.0))


@pytest.mark.parametrize("trace_m", [0.0, 60.0])
def test_it_converges_to_the_closed_form_values(trace_m):
    heads = AdaptiveHeads(np.full((4, 3), 6.0), Adaptation(trace_m=trace_m, prior_m=0.1, doubt=0))
    drive_round(heads, 400)
    np.testing.assert_allclose([heads.value(each) for each in STATES], TRUE, atol=0.02)


def test_right_values_are_left_alone():
    heads = AdaptiveHeads(TRUE[:, None])
    drive_round(heads, 100)
    np.testing.assert_allclose(heads.weights[:, 0], TRUE)
    assert not heads.diverged


def test_luck_moves_nothing_but_a_lasting_bias_does():
    heads = AdaptiveHeads(TRUE[:, None])
    drive_round(heads, 200, REWARDS + np.array([1.0, -1, -1, 1]))
    assert (heads.weights[:, 0] == TRUE).all()
    drive_round(heads, 400, REWARDS + 0.3)
    assert np.mean(heads.weights[:, 0] - TRUE) == pytest.approx(0.3 / (1 - DISCOUNT), rel=0.6)


def test_it_stays_within_its_bound():
    offline = np.ones((4, 2))
    heads = AdaptiveHeads(offline, Adaptation(bound=0.25, doubt=0))
    drive_round(heads, 100, 1000 * REWARDS)
    assert np.linalg.norm(heads.weights - offline) == pytest.approx(0.25 * np.linalg.norm(offline))


def test_freezing_holds_and_rolling_back_starts_afresh():
    heads = AdaptiveHeads(np.ones((4, 2)))
    drive_round(heads, 20)
    learned, heads.frozen = heads.weights.copy(), True
    drive_round(heads, 20)
    assert (heads.weights == learned).all() and (learned != 1).all()
    heads.roll_back()
    assert (heads.weights == 1).all()
    heads.frozen = False
    drive_round(heads, 20)
    assert (heads.weights == learned).all()


def test_it_stops_itself_on_the_classic_counterexample(caplog):
    """Tsitsiklis and Van Roy's w -> 2w: TD(0) on this transition alone grows without limit."""
    heads = AdaptiveHeads(np.ones((1, 2)), Adaptation(trace_m=0, prior_m=1, bound=1e9))
    for _ in range(50):
        heads.update(Transition(np.array([1.0]), 0.0, 0.95, np.array([2.0]), 2.0))
    assert heads.diverged and (heads.weights == 1).all()
    assert caplog.text.count("diverged") == 1


def test_a_reward_that_is_no_number_spoils_nothing():
    heads = AdaptiveHeads(np.ones((4, 2)))
    drive_round(heads, 8, [1.0, np.nan, 1.0, 1.0])
    assert heads.diverged and (heads.weights == 1).all()


def test_bad_settings_are_refused():
    with pytest.raises(SettingError, match="prior_m"):
        Adaptation(prior_m=0)
