"""The mock of AWS that the tests with real Terraform rely on."""

import pytest


def test_a_call_that_the_client_retries_takes_effect_once(account):
    iam = account.iam()
    attempts_made = []

    def retry_once(attempts, **_):
        attempts_made.append(attempts)
        return 0 if attempts == 1 else None  # seconds to wait, or no retry

    iam.meta.events.register_first("needs-retry.iam.CreateUser", retry_once)

    assert iam.create_user(UserName="ana")["User"]["UserName"] == "ana"
    assert attempts_made == [1, 2]
    assert account.writes == [("CreateUser", "ana", "")]


def test_a_second_call_with_the_same_arguments_is_no_retry(account):
    iam = account.iam()
    iam.create_user(UserName="ana")

    with pytest.raises(iam.exceptions.EntityAlreadyExistsException):
        iam.create_user(UserName="ana")
    assert account.writes == [("CreateUser", "ana", "")] * 2
