"""The `bulk` commands. What they need is imported when one runs, to keep `--help` quick."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click

from ...bulk.model import CLEANUP_BRANCH, MIGRATION_BRANCH, BulkError, RepositorySelection, TokenRejected
from ...document import printable
from ...processes import signals_raise_interrupted
from ...rewrite.options import Options
from ..options.common import Decorator, exclude_option, option_group
from ..options.migration import rewrite_options
from ..reports.bulk import Report
from ..reports.dashboard import print_dashboard
from .audit import AuditOutput, output_options

if TYPE_CHECKING:
    from ...bulk.session import Session

_LONGEST_TITLE = 240  # forges take 255 characters, a draft's prefix included
_LONGEST_NOTE = 10_000  # bytes


class RunFailed(click.ClickException):
    exit_code = 2


selection_options = option_group(
    "selection",
    RepositorySelection,
    click.option(
        "--forge",
        type=click.Choice(["github", "gitlab", "gitea", "git"]),
        default="github",
        show_default=True,
        help="gitea is also for Forgejo. git needs no API: it works with any remote or local repository.",
    ),
    click.option("--url", metavar="URL", help="The forge's address, unless it is github.com or gitlab.com."),
    click.option("--org", "organisations", multiple=True, metavar="NAME", help="An organisation or group. Repeatable."),
    click.option("--user", "users", multiple=True, metavar="NAME", help="A user's repositories. Repeatable."),
    click.option("--repo", "repos", multiple=True, metavar="REPO", help="OWNER/NAME or an address. Repeatable."),
    click.option("--repos-file", type=click.File("rb"), help="One repository a line; - is standard input."),
    click.option("--topic", "topics", multiple=True, metavar="NAME", help="Only those with this topic. Repeatable."),
    click.option("--include", multiple=True, metavar="GLOB", help="Only repositories that match. Repeatable."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="No repositories that match. Repeatable."),
    click.option("--base", metavar="BRANCH", help="Work on this branch, in place of each default branch."),
    click.option("--jobs", type=click.IntRange(1, 64), default=8, show_default=True, help="Repositories at a time."),
)


class PullRequestOptions(NamedTuple):
    """Which pull requests `open`, `status` and `close` are about, and how they are shown."""

    limit: int | None
    cleanup: bool
    given_branch: str | None
    format: str

    @property
    def branch(self) -> str:
        return self.given_branch or (CLEANUP_BRANCH if self.cleanup else MIGRATION_BRANCH)


def pull_request_options(*formats: str) -> Decorator:
    return option_group(
        "pulls",
        PullRequestOptions,
        click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after N pull requests."),
        click.option("--cleanup", is_flag=True, help="The follow-up pull requests, which delete the import blocks."),
        click.option(
            "--branch", "given_branch", metavar="NAME", help=f"[default: {MIGRATION_BRANCH}, or {CLEANUP_BRANCH}]"
        ),
        click.option("--format", type=click.Choice(formats), default="table", show_default=True),
    )


@click.command(add_help_option=False)
@rewrite_options
@exclude_option("--exclude-path")
def _migration_options(options: Options) -> Options:
    """Parses the options that a pull request remembers. It is no user's command, and knows no --run."""
    return options


def _given_flags() -> tuple[str, ...]:
    """The running command's options for the migration, as words of a command line, without those at their default."""
    given, defaults = click.get_current_context().params, _migration_options.make_context(None, []).params
    flags = []
    for option in _migration_options.params:
        flag, value = option.opts[0], given[str(option.name)]
        if value != defaults[str(option.name)]:
            values = value if option.multiple else [value]
            flags += [flag] if value is True else [f"{flag}={item}" for item in values]
    return tuple(sorted(set(flags)))


def _parse_flags(flags: Sequence[str]) -> Options:
    try:
        with _migration_options.make_context(None, list(flags)) as context:
            options: Options = _migration_options.invoke(context)
    except click.UsageError as error:
        raise BulkError(error.format_message()) from None
    return options


@click.group()
def bulk() -> None:
    """Open, follow and close pull requests across many repositories.

    The token comes from GH_TOKEN or GITHUB_TOKEN (GH_ENTERPRISE_TOKEN for a server), GITLAB_TOKEN or GITEA_TOKEN.
    """


@bulk.command(short_help="List every old construct by its risk, and how much is automatic.")
@selection_options
@output_options
@rewrite_options
@exclude_option("--exclude-path")
def audit(selection: RepositorySelection, output: AuditOutput, options: Options) -> None:
    """List every old construct in the repositories by its risk, and how much is automatic. Writes nothing."""
    from ...bulk.auditing import audit_selection

    report = Report(as_json=False)
    with _session(selection, report) as session:
        if not session.repositories:  # An empty audit would pass for a clean one.
            raise RunFailed("No repository matches.")
        with report.reading(len(session.repositories)) as on_read:
            found = audit_selection(session, options, on_read)
    output.show_and_exit(found)


@bulk.command("open")
@selection_options
@pull_request_options("table", "json")
@click.option("--dry-run", is_flag=True, help="Print each diff, and write nothing.")
@click.option("--title", help="The title of new pull requests and their commits.")
@click.option(
    "--note", "note_file", type=click.File("rb"), help="Markdown of your own, for the top of each description."
)
@click.option(
    "--replace",
    is_flag=True,
    help="Make open pull requests afresh with this run's options, even if that drops or renames a resource.",
)
@click.option("--draft", is_flag=True, help="Open drafts.")
@click.option("--label", "labels", multiple=True, metavar="NAME", help="Add a label. Repeatable.")
@click.option("--reviewer", "reviewers", multiple=True, metavar="NAME", help="Ask a user or ORG/TEAM. Repeatable.")
@click.option("--signoff", is_flag=True, help="Add Signed-off-by to the commits.")
@click.option(
    "--run",
    "commands",
    multiple=True,
    metavar="COMMAND",
    help="Run this in each changed repository, and commit its changes too. Repeatable.",
)
@click.option(
    "--descriptions",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="pull-requests",
    show_default=True,
    help="Where --forge git saves the descriptions.",
)
@rewrite_options
@exclude_option("--exclude-path")
def open_(
    selection: RepositorySelection,
    pulls: PullRequestOptions,
    options: Options,
    title: str | None,
    note_file: BinaryIO | None,
    replace: bool,
    labels: tuple[str, ...],
    reviewers: tuple[str, ...],
    **others: Any,
) -> None:
    """Open or update one pull request in each repository that needs one. Safe to run again at any time."""
    from ...bulk.opening import Opener, OpenSettings
    from ...bulk.survey import SurveySettings

    _refuse_without_api(selection, draft=others["draft"], label=labels, reviewer=reviewers)
    if title is not None and not (title.strip() and title.isprintable() and len(title) <= _LONGEST_TITLE):
        raise click.BadParameter(f"must be one line of 1 to {_LONGEST_TITLE} characters.", param_hint="--title")
    settings = OpenSettings(
        title=title,
        note=_read_note(note_file) if note_file else None,
        labels=_split_at_commas(labels),
        reviewers=tuple(name.removeprefix("@") for name in _split_at_commas(reviewers)),
        **others,
    )
    survey = SurveySettings(pulls.branch, pulls.cleanup, _given_flags(), _parse_flags, replace)
    report = Report(pulls.format == "json", diffs=settings.dry_run)
    with _session(selection, report, pulls.branch) as session:
        if not settings.dry_run:
            session.check_identity()
        opener = Opener(session, survey, settings)
        if not pulls.cleanup:  # Deleting import blocks concerns no other repository.
            with report.reading(len(session.repositories)) as on_read:
                opener.survey.read_all(on_read)
        report.show(session.repositories, session.work_on_each(opener.open, pulls.limit))
    sys.exit(int(report.needs_a_person))


@bulk.command()
@selection_options
@pull_request_options("table", "json", "markdown")
@rewrite_options
@exclude_option("--exclude-path")
def status(selection: RepositorySelection, pulls: PullRequestOptions, options: Options) -> None:
    """Show how far the rollout is, and the next step for each repository that is not finished."""
    from ...bulk.status import read_status
    from ...bulk.survey import SurveySettings

    survey = SurveySettings(pulls.branch, pulls.cleanup, _given_flags(), _parse_flags)
    report = Report(pulls.format == "json")
    with _session(selection, report, pulls.branch) as session, report.reading(len(session.repositories)) as on_read:
        results, unread_modules = read_status(session, survey, pulls.limit, on_read)
    print_dashboard(results, len(session.repositories) - len(results), unread_modules, pulls.format)
    sys.exit(int(any(result.needs_a_person for result in results)))


@bulk.command()
@selection_options
@pull_request_options("table", "json")
@click.option("--dry-run", is_flag=True, help="Show what would be closed, and write nothing.")
def close(selection: RepositorySelection, pulls: PullRequestOptions, dry_run: bool) -> None:
    """Close the open pull requests, and delete the branches that nobody else has changed.

    Close none that has been applied: the next apply of its base branch would destroy the new resources.
    """
    from ...bulk.closing import withdraw

    report = Report(pulls.format == "json")
    with _session(selection, report, pulls.branch) as session:
        work = partial(withdraw, session, pulls.branch, dry_run)
        report.show(session.repositories, session.work_on_each(work, pulls.limit))
    sys.exit(int(report.needs_a_person))


@contextmanager
def _session(selection: RepositorySelection, report: Report, branch: str | None = None) -> Iterator["Session"]:
    """Checks the selection and opens its session. A failure of the whole run becomes a message and exit status 2."""
    from ...bulk.session import Session

    _refuse_without_api(
        selection, url=selection.url, org=selection.organisations, user=selection.users, topic=selection.topics
    )
    if not (selection.organisations or selection.users or selection.repos or selection.repos_file):
        raise click.UsageError("Choose repositories with --org, --user, --repo or --repos-file.")
    if branch and branch == selection.base:
        raise click.UsageError("--base and --branch name the same branch.")
    try:
        with signals_raise_interrupted(), Session(selection, report.notify) as session:
            if branch:
                session.check_branch_name("--branch", branch)
            yield session
    except (BulkError, TokenRejected) as error:
        raise RunFailed(printable(str(error))) from None


def _refuse_without_api(selection: RepositorySelection, **given: object) -> None:
    for flag, value in given.items():
        if value and selection.forge == "git":
            raise click.UsageError(f"--{flag} needs a forge with an API, and so not --forge git.")


def _read_note(file: BinaryIO) -> str:
    content = file.read(_LONGEST_NOTE + 1)
    if len(content) > _LONGEST_NOTE:
        raise click.BadParameter(f"the file has more than {_LONGEST_NOTE:,} bytes.", param_hint="--note")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.BadParameter("the file is not UTF-8 text.", param_hint="--note") from None


def _split_at_commas(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, ",".join(values).split(","))))
