"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from typer import Option

Result = TypeVar("Result")

AsJson = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to stderr.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]


def given(**options: Any) -> dict[str, Any]:
    """The options that were given, so that the others keep their defaults."""
    return {name: value for name, value in options.items() if value is not None}


def gathered(
    name: str, gather: Callable[..., object]
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Give a command the options of `gather` in place of its parameter `name`, the result."""

    def decorate(command: Callable[..., Result]) -> Callable[..., Result]:
        group, signature = inspect.signature(gather).parameters, inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.name != name]

        @functools.wraps(command)
        def run(**options: Any) -> Result:
            result = gather(**{option: options.pop(option) for option in group})
            return command(**options, **{name: result})

        vars(run)["__signature__"] = signature.replace(parameters=[*own, *group.values()])
        run.__annotations__ = {each.name: each.annotation for each in [*own, *group.values()]}
        return run

    return decorate
