import pytest

from tests.bulk.harness import run_bulk, run_on
from tests.bulk.remotes import NEEDS_NOTHING, NEEDS_WORK
from tests.bulk.stand_ins import answer
from tfmigrate_iam.bulk.model import RepositorySelection
from tfmigrate_iam.bulk.selection import select


@pytest.fixture
def acme(github):
    github.add("acme/infra-live", {}, topics=("terraform",))
    github.add("acme/Infra-old", {}, topics=("legacy",))
    github.add("acme/site", {})
    return github


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--topic=Terraform", "--topic=legacy"], ["infra-live", "Infra-old"]),
        (["--include=infra-*", "--exclude=acme/*-old"], ["infra-live"]),
        (["--org", "acme", "--repo", "acme/site", "--exclude=infra*"], ["site"]),
        (["--include=nothing"], []),
    ],
)
def test_filters(acme, arguments, expected):
    assert list(run_on(acme, "status", *arguments).records) == [f"acme/{name}" for name in expected]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_as_people_save_it(acme, home, encoding):
    lines = ["acme/site  # ours", "", "# later", f' "{acme.url}/acme/infra-live.git" ', "git@127.0.0.1:acme/site.git"]
    (home / "list.txt").write_bytes("\r\n".join(lines).encode(encoding))

    assert list(run_on(acme, "status", "--repos-file", "list.txt").records) == ["acme/infra-live", "acme/site"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"acme/site\nsite\n", "list.txt:2: Expected OWNER/NAME"),
        (b"acme/../user\n", "list.txt:1: Expected OWNER/NAME"),
        (b"acme/a\x00b\n", "list.txt:1: This holds a character"),
        (b"acme/caf\xe9\n", "list.txt is not UTF-8"),
        (b"#" * (9 << 20), "list.txt is larger than 8 MB"),
    ],
    ids=["no owner", "dots", "control character", "Latin-1", "too large"],
)
def test_a_bad_list_stops_the_run_before_any_request(github, home, content, message):
    (home / "list.txt").write_bytes(content)

    run = run_on(github, "open", "--repos-file", "list.txt")

    assert (run.exit_code, github.calls) == (2, [])
    assert message in run.stderr


def test_a_named_repository_that_is_missing_or_broken_fails_alone(github):
    github.add("acme/app", NEEDS_NOTHING)
    github.fail("GET", "/repos/acme/broken", lambda: answer({}, 500), times=5)

    run = run_on(github, "status", "--repo", "acme/typo", "--repo", "acme/broken", "--repo", "acme/app")

    assert (run.exit_code, run.statuses) == (
        1,
        {"acme/app": "nothing-to-do", "acme/broken": "failed", "acme/typo": "failed"},
    )


def test_a_fork_that_is_named_is_not_skipped(github):
    github.add("acme/fork", NEEDS_WORK, fork=True)

    assert run_on(github, "open", "--org", "acme", "--repo", "acme/fork").only["status"] == "opened"


@pytest.mark.parametrize("data", [{"welcome": True}, [{"id": 1}], None])
def test_a_server_that_is_no_forge(github, data):
    github.fail("GET", "/orgs/", lambda: answer(data))

    run = run_on(github, "status")

    assert run.exit_code == 2 and "Are --url and --forge right?" in run.stderr


def test_remotes_are_named_by_host_and_path(home):
    references = ["git@git.example:acme/a.git", "ssh://git@git.example/acme/b.git/", "https://git.example/acme/a", "c/"]

    selected = select(RepositorySelection("git", repos=references), forge=None)

    assert [(one.name, one.clone_url) for one in selected] == [
        ("c", str(home / "c")),
        ("git.example/acme/a", references[0]),
        ("git.example/acme/b", references[1]),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Choose repositories"),
        (["--forge=gitea", "--org=acme"], "needs --url"),
        (["--url=git.example", "--org=acme"], "--url must look like"),
        (["--org=acme"], "set GH_TOKEN or GITHUB_TOKEN"),
        (["--forge=git", "--org=acme"], "--org needs a forge with an API"),
        (["--forge=git", "--repo=.", "--draft"], "--draft needs a forge with an API"),
        (["--forge=git", "--repo=.", "--branch=a..b"], "not a valid name"),
        (["--forge=git", "--repo=.", "--branch=--force"], "not a valid name"),
        (["--forge=git", "--repo=.", "--title=Two\nlines"], "must be one line"),
    ],
)
def test_bad_usage(home, arguments, message):
    run = run_bulk("open", *arguments)

    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr
