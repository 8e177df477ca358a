import pytest

from tfmigrate_iam.bulk.model import RemoteRepository
from tfmigrate_iam.bulk.modules.sources import (
    RegistryVersion,
    SourceIndex,
    highest_admitted,
    releases_after,
    submodule_url,
)
from tfmigrate_iam.terraform.reading.constants import UNKNOWN

INDEX = SourceIndex(
    [
        RemoteRepository("hub", "https://github.com/acme/iam.git"),
        RemoteRepository("lab", "https://gitlab.com/acme/team/iam.git"),
        RemoteRepository("own", "https://git.example:3000/forge/acme/iam.git", ssh_url="git@ssh.example:acme/iam.git"),
        RemoteRepository("group/acme/terraform-aws-role", "https://gitlab.com/group/acme/terraform-aws-role.git"),
        RemoteRepository("local", "/srv/iam.git"),
    ]
)

ROLE = "group/acme/terraform-aws-role"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("github.com/acme/iam", ("hub", None, ".")),
        ("github.com/Acme/IAM.git?ref=v1", ("hub", "v1", ".")),
        ("github.com/acme/iam//modules/role?ref=v1", ("hub", "v1", "modules/role")),
        ("github.com/acme/iam/modules/role?ref=v1", ("hub", "v1", "modules/role")),
        ("git::github.com/acme/iam.git//role/", ("hub", None, "role")),
        ("git@github.com:acme/iam.git//role?ref=v1", ("hub", "v1", "role")),
        ("git::git@github.com:/acme/iam?ref=", ("hub", None, ".")),
        ("git::ssh://git@github.com/acme/iam.git//?ref=v1", ("hub", "v1", ".")),
        ("git::ssh://git@github.com:acme/iam.git//.?ref=v1", ("hub", "v1", ".")),
        ("git::ssh://git@ssh.github.com:443/acme/iam.git", ("hub", None, ".")),
        ("git::https://bot:secret@github.com:443/acme/iam///a/../b?depth=1&ref=x%2Fv1", ("hub", "x/v1", "b")),
        ("git::https://www.github.com/acme/iam/?ref=v1+build&sshkey=a//b", ("hub", "v1+build", ".")),
        ("git::https://github.com/acme/iam.git?ref=v1//role", ("hub", "v1", "role")),
        ("git::git://github.com/acme/iam.git//modules//role", ("hub", None, "modules/role")),
        (f"git::https://{UNKNOWN}@github.com/acme/iam.git?ref={UNKNOWN}", ("hub", UNKNOWN, ".")),
        ("gitlab.com/acme/team/iam//role?ref=v1", ("lab", "v1", "role")),
        ("git::https://git.example:3000/forge/acme/iam.git", ("own", None, ".")),
        ("git::ssh://git@ssh.example:2222/acme/iam.git", ("own", None, ".")),
        ("git::file:///srv/iam.git//role?ref=v1", ("local", "v1", "role")),
        ("git::/srv/iam.git", ("local", None, ".")),
        ("acme/role/aws", (ROLE, RegistryVersion(""), ".")),
        ("app.terraform.io/Acme/role/aws//modules/a", (ROLE, RegistryVersion(""), "modules/a")),
        ("tfr:///acme/role/aws?version=1.2.0", (ROLE, RegistryVersion("1.2.0"), ".")),
        ("other/role/aws", None),
        ("acme/role/google", None),
        ("github.com/acme/iam-extra", None),
        ("github.com/other/iam", None),
        ("git::https://github.com.example/acme/iam.git", None),
        ("git::https://github.com@git.example/acme/iam.git", None),
        ("git::https://git.example/forge/acme/iam.git", None),
        ("hg::https://github.com/acme/iam", None),
        ("acme/iam/aws", None),
        ("", None),
    ],
)
def test_spellings(source, expected):
    assert INDEX.module_named_by(source) == expected


@pytest.mark.parametrize(
    ("source", "shown", "remedy"),
    [
        ("acme/events/aws//queue", "acme/events/aws", "Add --repo acme/terraform-aws-events."),
        ("git::https://bot:secret@github.com/acme/vpc.git//a?ref=v1", "github.com/acme/vpc.git", "--repo acme/vpc."),
        ("git@git.example:acme/vpc.git", "git.example:acme/vpc.git", "It is on another host."),
        ("s3::https://s3.amazonaws.com/modules/vpc.zip", "modules/vpc.zip", "It is in no git repository."),
    ],
)
def test_how_to_have_a_source_read(source, shown, remedy):
    unread = SourceIndex([], "https://github.com").unread(source)

    assert unread.source.endswith(shown) and remedy in unread.remedy and "secret" not in str(unread)


@pytest.mark.parametrize(
    ("around", "expected"),
    [
        ("https://git.example:3000/acme/app.git", "https://git.example:3000/acme/iam.git"),
        ("git@git.example:acme/app.git", "git@git.example:acme/iam.git"),
        ("/srv/app.git", "/srv/iam.git"),
    ],
)
def test_a_submodules_relative_url(around, expected):
    assert submodule_url("../iam.git", RemoteRepository("app", around)) == expected


TAGS = ["v1.2.0", "v1.2.9", "1.10.0", "v2", "v2.0.0", "v3.0.0-rc1", "role/v8.0.0", "role/v9.0.0", "latest"]


@pytest.mark.parametrize(
    ("constraint", "tag"),
    [
        ("", "v2.0.0"),
        ("1.2.0", "v1.2.0"),
        ("~> 1.2", "1.10.0"),
        ("~> 1.2.0", "v1.2.9"),
        (">= 1, < 2, != 1.10.0", "v1.2.9"),
        ("3.0.0-rc1", "v3.0.0-rc1"),
        ("> 2.0.0", None),
        ("newest", None),
    ],
)
def test_the_tag_that_a_registry_serves(constraint, tag):
    assert highest_admitted(TAGS, constraint) == tag


def test_later_releases_are_final_and_have_the_same_prefix():
    assert releases_after(TAGS, "v1.2.9") == ["1.10.0", "v2.0.0"]
    assert releases_after(TAGS, "role/v8.0.0") == ["role/v9.0.0"]
