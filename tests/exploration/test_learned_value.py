from dataclasses import replace

import numpy as np
import pytest
from value_runs import episodes, trained

from wayfield.errors import FileError
from wayfield.evaluation.tracks import Track, adapt_along, marks, moments_at
from wayfield.exploration.value.adaptation import Adaptation, AdaptiveHeads
from wayfield.exploration.value.learned_value import LearnedValue
from wayfield.mapping.survey import OPEN, WALL
from wayfield.models.value import ValueModel, load_value_file

EAGER = Adaptation(doubt=0)


class CountingModel(ValueModel):
    passes = 0

    def __call__(self, inputs):
        self.passes += 1
        return super().__call__(inputs)


def drive(estimator, episode):
    for moment in episode.moments():
        estimator.learn(moment, finished=len(moment.gains) == len(episode))


def test_a_forecast_keeps_what_is_known_and_values_every_cell():
    moment = next(episodes()[0].moments())
    forecast = LearnedValue(trained().model).forecast(moment)
    states = forecast.box.cut(moment.survey.states, moment.survey.corner_rc)
    assert (forecast.open_chance[states & OPEN > 0] == 1).all()
    assert (forecast.open_chance[states & WALL > 0] == 0).all()
    assert 0 < forecast.open_chance[states == 0].mean() < 1
    assert forecast.values.shape == forecast.spread.shape == states.shape
    by_head = (forecast.embedding @ forecast.heads).clip(0)
    assert forecast.values[32, 32] == pytest.approx(by_head.min(), abs=1e-3)
    assert forecast.spread[32, 32] > 0


def test_learning_live_is_what_evaluation_replays():
    episode, model = episodes()[1], ValueModel(trained().model)
    live = LearnedValue(model, EAGER)
    drive(live, episode)
    frozen, steps = LearnedValue(model, adapt=False), marks(episode, Adaptation().stride_m)
    embeddings = [frozen.forecast(moment).embedding for moment in moments_at(episode, steps)]
    replayed = AdaptiveHeads(model.heads, EAGER)
    adapt_along(replayed, Track.of(episode, "", live.reward, steps), embeddings)
    assert np.abs(replayed.weights - model.heads).max() > 1e-5
    np.testing.assert_allclose(live.adapter.weights, replayed.weights, atol=1e-9)


def test_the_network_runs_no_more_than_it_must():
    model = CountingModel(trained().model)
    drive(LearnedValue(model, adapt=False), episodes()[0])
    assert model.passes == 0
    estimator, moment = LearnedValue(model), next(episodes()[0].moments())
    estimator.learn(moment)
    estimator.forecast(moment)
    assert model.passes == 1


def test_a_model_is_shown_only_the_kind_of_picture_that_it_knows():
    model, moment = ValueModel(trained().model), next(episodes()[0].moments())
    blind = LearnedValue(model, rendered_images=True).forecast(replace(moment, image=None)).value
    assert LearnedValue(model).forecast(moment).value == blind
    assert LearnedValue(model, rendered_images=True).forecast(moment).value != blind


def test_what_was_learned_can_be_saved(tmp_path):
    estimator = LearnedValue(trained().model, EAGER)
    drive(estimator, episodes()[0])
    estimator.save(tmp_path / "adapted.model")
    moment = next(episodes()[1].moments())
    loaded = LearnedValue(tmp_path / "adapted.model").forecast(moment).value
    assert loaded == pytest.approx(estimator.forecast(moment).value, rel=1e-5)
    estimator.adapter.roll_back()
    assert loaded != pytest.approx(estimator.forecast(moment).value, rel=1e-5)


def test_the_whole_network_adapts_from_the_same_start(tmp_path):
    path, (first, *_) = trained().model, episodes()[1].moments()
    from wayfield.training.value.network_td import NetworkValue

    estimator, offline = NetworkValue(path), LearnedValue(path).forecast(first)
    assert estimator.forecast(first).value == pytest.approx(offline.value, rel=1e-4)
    drive(estimator, episodes()[0])
    adapted = estimator.forecast(first)
    assert np.abs(adapted.embeddings - offline.embeddings).max() > 1e-4
    estimator.save(tmp_path / "adapted.model")
    loaded = LearnedValue(tmp_path / "adapted.model").forecast(first)
    assert loaded.value == pytest.approx(adapted.value, rel=1e-4)
    estimator.adapter.roll_back()
    assert estimator.forecast(first).value == pytest.approx(offline.value, rel=1e-4)


@pytest.mark.parametrize(
    "damage",
    [{"architecture": {}}, {"arrays": {}}, {"graphs": {}}, {"graphs": {"forecast": b"junk"}}],
)
def test_a_damaged_model_is_named(damage):
    with pytest.raises(FileError, match=r"tiny\.model"):
        ValueModel(replace(load_value_file(trained().model), **damage))
