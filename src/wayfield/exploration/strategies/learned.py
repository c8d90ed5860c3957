"""The default strategy: plan over what the model expects to be hidden."""

from dataclasses import dataclass, field

from wayfield.exploration.situation import Situation
from wayfield.exploration.strategies.finish import Finish
from wayfield.exploration.strategies.foresight import Forecasts, Foresight
from wayfield.exploration.strategies.soonest import Soonest
from wayfield.exploration.strategy import Proposal


@dataclass(frozen=True)
class Planner:
    """Looks ahead if there is a budget or a camera to serve, and tours what is left otherwise."""

    foresight: Foresight = field(default_factory=Forecasts)
    soonest: Soonest = field(default_factory=Soonest)
    finish: Finish = field(default_factory=Finish)

    @property
    def uses_model(self) -> bool:
        """Whether the explorer must bring a value estimator."""
        return isinstance(self.foresight, Forecasts)

    def propose(self, situation: Situation) -> Proposal:
        """Forecast, then plan."""
        expected = self.foresight.open_chance(situation), self.foresight.values(situation)
        if situation.budget_left_m is not None or situation.robot.camera:
            proposal = self.soonest.propose(situation, *expected)
            if len(proposal.goals):
                return proposal
        return self.finish.propose(situation, *expected)
