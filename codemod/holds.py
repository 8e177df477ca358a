"""Why a construct is left alone. The codes are stable; docs/reference/holds.md explains each."""

from pathlib import Path
from typing import NamedTuple

REMEDIES = {
    "version-cap": "Lift the cap and run again.",
    "unknown-keys": "List the elements one by one, or build them from values that are known before apply.",
    "deferred-read": "Make the data source wait for less, if it need not wait for this.",
    "ignored-changes": "Make the code match the account, and remove the entry from ignore_changes.",
    "shared-grant": "List each principal and policy once, by a name that is known before apply.",
    "unnamed-policy": "Give the policy a name if it should be granted, or empty the block if not. Then run again.",
    "duplicate-name": "Rename one of the two policies, or delete the one that is not in the account. Then run again.",
    "outside-grant": "Move that grant into the role's module, or the policy into the role's arguments. Then run again.",
    "already-exclusive": "Decide which of the two lists is right and delete the other.",
    "ordering-cycle": "Break the cycle.",
    "referenced": "Change or remove that reference, then run again.",
    "override": "Merge the override into the block that it overrides, then run again.",
    "json": "Change the program that generates the JSON, or convert the resource to native syntax.",
    "generated": "Move the resource from the generate block into a .tf file, then run again.",
    "vendored": "Migrate the code where it comes from, then update this copy.",
    "shared-file": "Run on a folder that holds every module sharing the file, or give each module its own copy.",
    "side-effects": "Move the provisioner or condition to a terraform_data resource, then run again.",
    "invalid": "Fix the block so that `terraform validate` passes, then run again.",
}
GENERATED_FILE_REMEDY = (
    "Make this change in what the file is generated from. If nothing generates it any more, delete what says so."
)
DOWNLOAD_REMEDY = "Move to a version of the module that is migrated, or migrate it in its own repository."
_CAVEATS_OF_OPTIONS = {
    "--allow": "if you accept that risk",
    "--fit-pins": "which writes the best form that the cap allows",
    "--ignore-pins": "and lift the cap before you plan",
    "--no-ordering": "and order the role's users by hand",
}
# The holds that `--allow` can lift: their output would be valid, and a person can judge the risk.
ALLOWABLE = ("deferred-read", "ignored-changes", "shared-grant", "side-effects", "unknown-keys")


class Risk(NamedTuple):
    """A reason to hold a migration that is otherwise complete, unless the user allows it."""

    code: str
    reason: str
    only_if_adopting: bool = False  # An import avoids it.
    remedy: str | None = None  # In place of the usual one for its code


class Cap(NamedTuple):
    """The version constraint for which a construct is held as `version-cap`."""

    path: Path
    constraint: str  # As that file has it
    subject: str  # Terraform, OpenTofu, or a provider's name
    needs: str  # The oldest version that will do


class Held(Exception):
    """Raised to leave a construct as it is, with a code from REMEDIES, the reason, and what the user can do."""

    def __init__(
        self, code: str, reason: str, remedy: str | None = None, option: str | None = None, cap: Cap | None = None
    ) -> None:
        """`option` is the command-line option that would lift the hold."""
        super().__init__(code, reason)
        self.code, self.reason, self.option, self.cap = code, reason, option, cap
        self.remedy = self._remedy_by_hand = remedy or REMEDIES[code]
        if option and option not in self.remedy:
            self.remedy += f" Or pass {option}, {_CAVEATS_OF_OPTIONS[option.split()[0]]}."

    def followed_by(self, behind: "Held") -> "Held":
        """This hold, extended to say that its option would only uncover the hold `behind`.

        The result names the options of both holds, or no option if none lifts `behind`.
        """
        second = f"it is held as {behind.code}: {behind.reason}."
        if not behind.option:
            remedy = f"{self._remedy_by_hand} {self.option} is not enough, because then {second}"
            return Held(self.code, self.reason, remedy, cap=self.cap)
        both = Held(self.code, self.reason, f"{self.remedy} With that alone {second} {behind.remedy}", cap=self.cap)
        both.option = f"{self.option} {behind.option}"
        return both
