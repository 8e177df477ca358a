import pytest

from tests.bulk.harness import clock, github, gitlab, home

__all__ = ["clock", "github", "gitlab", "home"]


@pytest.fixture(params=["github", "gitlab"])
def forge(request):
    return request.getfixturevalue(request.param)
