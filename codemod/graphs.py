"""Graph walks: what some nodes lead to, and which sets are linked by shared keys."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> list[T]:
    """The starts and all that they lead to, nearest first. Each is visited once, so cycles do no harm."""
    order = list(dict.fromkeys(starts))
    seen = set(order)
    for node in order:
        for neighbour in neighbours(node):
            if neighbour not in seen:
                seen.add(neighbour)
                order.append(neighbour)
    return order


def linked_groups(key_sets: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    """Groups the sets that share a key, directly or through other sets, and gives each group as their positions.

    `[{a}, {b}, {a, c}]` gives `[[1], [0, 2]]`: the groups are ordered by their last members.
    """
    groups: dict[int, tuple[list[int], set[Hashable]]] = {}
    group_of: dict[Hashable, int] = {}
    for position, keys in enumerate(map(set, key_sets)):
        earlier = [groups.pop(group) for group in sorted({group_of[key] for key in keys if key in group_of})]
        keys.update(*(theirs for _, theirs in earlier))
        groups[position] = [*(member for members, _ in earlier for member in members), position], keys
        group_of |= dict.fromkeys(keys, position)
    return [members for members, _ in groups.values()]
