"""Which AWS account each resource is in, so that two roles of one name are not taken for each other.

A plan has no field for it. We read it from ARNs, and take resources that share a provider to share the account.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from ..iam.catalog import PRINCIPAL_TYPES
from .model import Attributes, Change, Plan

_ACCOUNT_IN_ARN = re.compile(r"arn:[\w-]+:[\w-]+:[\w-]*:(\d{12}):")

# An account's ID, or else the name of a provider whose account is not shown. None: it could be any account.
Account = str | None


def is_account_id(account: Account) -> bool:
    return account is not None and account.isdigit()


def may_be_same(one: Account, other: Account) -> bool:
    return one == other or not (is_account_id(one) and is_account_id(other))


class Accounts:
    """Says which account each resource of one plan is in."""

    def __init__(self, plan: Plan) -> None:
        self._providers = plan.providers
        # Other services' ARNs can be those of something shared from another account, so they come second.
        certain: dict[Account, set[str]] = defaultdict(set)
        likely: dict[Account, set[str]] = defaultdict(set)
        for key, provider in plan.providers.items():
            certain[key].update(_accounts_in([provider.role_arn]))
        for change in (*plan.changes, *plan.data_sources):
            certain[self._credentials(change)].update(_own_accounts(change))
            if change.actions and change.before and change.type.startswith("aws_"):
                likely[self._credentials(change)].update(_accounts_in([change.before.known.get("arn")]))
        self._by_credentials = {key: certain[key] or likely[key] for key in {*certain, *likely}}
        self._same_as: dict[str, str] = {}
        self._join_equal_providers(plan)

        seen = set().union(*certain.values())
        accounts = {None if provider.repeated else self._account_with(key) for key, provider in plan.providers.items()}
        self._only: Account = None  # Set if the whole plan is in one account
        if len(accounts) <= 1 and None not in accounts and len(seen) <= 1:
            self._only = next(iter(seen or accounts), "aws")

    def of(self, change: Change) -> Account:
        if self._only:
            return self._only
        own = _own_accounts(change)
        account = own[0] if own else self._account_with(self._credentials(change))
        if not is_account_id(account) and change.after:
            return next(iter(_policy_accounts(change.after)), account)
        return account

    def _join_equal_providers(self, plan: Plan) -> None:
        """Aliases with the same credentials, as for a second region, are in one account."""
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for key, provider in plan.providers.items():
            if not provider.repeated:
                # The same reference means something else in another module.
                groups["" if provider.is_literal else provider.module, provider.credentials].append(key)
        used_for_iam = {block.provider for block in plan.declared.values() if block.type.startswith("aws_iam_")}
        for keys in groups.values():
            accounts = set().union(*(self._by_credentials[key] for key in keys))
            # "${var.org}-dev" and "${var.org}-prod" look the same in a plan. That matters if both grant something.
            are_equal = plan.providers[keys[0]].is_literal or len(used_for_iam.intersection(keys)) <= 1
            if are_equal and len(accounts) <= 1:
                self._same_as.update(dict.fromkeys(keys, keys[0]))
                self._by_credentials[keys[0]] = accounts

    def _account_with(self, credentials: str | None) -> Account:
        credentials = credentials and self._same_as.get(credentials, credentials)
        accounts = self._by_credentials.get(credentials, set())
        return None if credentials is None or len(accounts) > 1 else next(iter(accounts), credentials)

    def _credentials(self, change: Change) -> str | None:
        """A name that resources share only if they share credentials."""
        if not change.declared:
            return None
        key = change.declared.provider
        provider = self._providers.get(key)
        if provider and not provider.repeated:
            return key
        if provider and change.module == provider.module:
            return None  # Beside a repeated provider, each resource picks its own instance.
        # A module call picks one for all that is inside it. Older plans do not say which, even of a plain provider.
        return f"{key} in {change.module}"


def _own_accounts(change: Change) -> list[str]:
    if not change.before:
        return []
    if change.type == "aws_caller_identity" or change.type in PRINCIPAL_TYPES:
        return _accounts_in([change.before.known.get("arn")])
    if not change.actions or not change.type.startswith("aws_iam_"):
        return []
    return [change.identity_account] if change.identity_account else _policy_accounts(change.before)


def _policy_accounts(values: Attributes) -> list[str]:
    """A customer's policy can be attached only in its own account."""
    return _accounts_in([values.known.get("arn"), values.known.get("policy_arn")])


def _accounts_in(arns: Iterable[object]) -> list[str]:
    return [match[1] for arn in arns if isinstance(arn, str) and (match := _ACCOUNT_IN_ARN.match(arn))]
