"""The user's choices for a rewrite."""

from typing import Literal, NamedTuple

from ..rules import RULES, Rule

RULE_NAMES = tuple(rule.name for rule in RULES)


class Options(NamedTuple):
    rule_names: tuple[str, ...] = RULE_NAMES
    imports: Literal["auto", "always", "never"] = "auto"
    ignore_pins: bool = False
    ordering: bool = True
    exclude: tuple[str, ...] = ()
    # For code that is not the user's own: follow no link or module source out of the given paths.
    confined: bool = False
    handover: Literal["removed", "state-rm"] = "removed"  # How the state forgets an old resource
    exclusive: bool = True
    allow: tuple[str, ...] = ()  # The codes of the holds that --allow lifts
    fit_pins: bool = False  # Where a module's pins rule out the best form of a rule, it gets the next best.

    @property
    def rules(self) -> list[Rule]:
        """The rules to run, in their order."""
        return [rule for rule in RULES if rule.name in self.rule_names]

    def adding(self, option: str) -> "Options":
        """A copy of these options, with one added that a hold recommends, such as `--allow unknown-keys`."""
        name, _, code = option.partition(" ")
        return {
            "--allow": self._replace(allow=tuple(dict.fromkeys([*self.allow, code]))),
            "--fit-pins": self._replace(fit_pins=True),
            "--ignore-pins": self._replace(ignore_pins=True),
            "--no-ordering": self._replace(ordering=False),
        }[name]
