"""Remembers the answers to questions about a codebase."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

_CACHED_WEIGHT = 10_000_000  # In characters
_WEIGHT_OF_AN_ANSWER = 1000
_MODULES_KEPT = 4
_UNASKED: Any = object()


class Memory:
    """Holds the answers of the `remembered` functions and methods that take it as their first argument."""

    def __init__(self) -> None:
        self._itself = self  # This cycle keeps Python from freeing each answer as a run ends, which is slow.
        self._answers: dict[object, Any] = {}
        self._indexes: dict[object, object] = {}
        self._loaded_characters = self._last_weight = self._largest_growth = 0

    def shed_memory(self) -> None:
        """Call between modules. Drops all answers once they weigh several times the most that one module has added.

        One module may need an index of all its relatives. With a fixed limit, each of them would build that anew.
        """
        weight = self._loaded_characters + _WEIGHT_OF_AN_ANSWER * len(self._answers)
        self._largest_growth = max(self._largest_growth, weight - self._last_weight)
        self._last_weight = weight
        if weight > max(_CACHED_WEIGHT, _MODULES_KEPT * self._largest_growth):
            self._answers.clear()
            self._loaded_characters = self._last_weight = 0


M = TypeVar("M", bound=Memory)
P = ParamSpec("P")
R = TypeVar("R")
Question = Callable[Concatenate[M, P], R]


def remembered(question: Question[M, P, R], in_a_cycle: R = _UNASKED) -> Question[M, P, R]:
    """Keeps each answer until `shed_memory`. A question that leads back to itself gets `in_a_cycle` there."""

    @wraps(question)
    def remembering(memory: M, /, *args: P.args, **kwargs: P.kwargs) -> R:
        key, answers = (remembering, args, *kwargs.items()), memory._answers
        answer: R = answers.get(key, _UNASKED)
        if answer is _UNASKED:
            if in_a_cycle is not _UNASKED:
                answers[key] = in_a_cycle
            try:
                answer = answers[key] = question(memory, *args, **kwargs)
            except BaseException:
                answers.pop(key, None)  # Or the next to ask would take the stand-in for the truth.
                raise
        return answer

    return remembering


def in_a_cycle(answer: R) -> Callable[[Question[M, P, R]], Question[M, P, R]]:
    """`remembered`, for a question that may lead back to itself."""
    return lambda question: remembered(question, answer)


def remembered_for_good(question: Callable[[M], R]) -> Callable[[M], R]:
    """For an index of the whole codebase. It outlasts `shed_memory`, so it should hold no module or block."""

    @wraps(question)
    def remembering(memory: M) -> R:
        if remembering not in memory._indexes:
            memory._indexes[remembering] = question(memory)
        return cast(R, memory._indexes[remembering])

    return remembering
