"""The options that say what is migrated and how."""

from typing import Literal

import click

from ...holds import ALLOWABLE
from ...rewrite.options import RULE_NAMES, Options
from .common import option_group


def _options(
    only: tuple[str, ...],
    skip: tuple[str, ...],
    imports: Literal["auto", "always", "never"],
    fit_pins: bool,
    ignore_pins: bool,
    no_ordering: bool,
    handover: Literal["removed", "state-rm"],
    no_exclusive: bool,
    allow: tuple[str, ...],
    exclude_paths: tuple[str, ...],
) -> Options:
    rule_names = tuple(name for name in RULE_NAMES if name in (only or RULE_NAMES) and name not in skip)
    if not rule_names:
        raise click.UsageError("--only and --skip leave no rule to run.")
    if handover == "state-rm" and imports == "always":
        raise click.UsageError("--imports always needs Terraform 1.7, and --handover state-rm is for older engines.")
    return Options(
        rule_names=rule_names,
        imports=imports,
        fit_pins=fit_pins,
        ignore_pins=ignore_pins,
        ordering=not no_ordering,
        handover=handover,
        exclusive=not no_exclusive,
        allow=allow,
        exclude=exclude_paths,
    )


rewrite_options = option_group(
    "options",
    _options,
    click.option("--only", multiple=True, type=click.Choice(RULE_NAMES), help="Run only this rule. Repeatable."),
    click.option("--skip", multiple=True, type=click.Choice(RULE_NAMES), help="Leave this rule out. Repeatable."),
    click.option(
        "--imports",
        type=click.Choice(["auto", "always", "never"]),
        default="auto",
        show_default=True,
        help="Write import blocks in root modules, in every module that nothing calls, or nowhere.",
    ),
    click.option("--fit-pins", is_flag=True, help="Give each module the best form that its version caps allow."),
    click.option("--ignore-pins", is_flag=True, help="Migrate despite version caps, and leave the caps to you."),
    click.option("--no-ordering", is_flag=True, help="Add no depends_on to what uses a role."),
    click.option(
        "--handover",
        type=click.Choice(["removed", "state-rm"]),
        default="removed",
        show_default=True,
        help="Forget old attachments by `removed` blocks or, on older engines, by `state rm` behind a guard.",
    ),
    click.option("--no-exclusive", is_flag=True, help="Write a role's grants alone. Works on AWS providers 3 and 4."),
    click.option("--allow", multiple=True, type=click.Choice(ALLOWABLE), help="Migrate despite this hold. Repeatable."),
)
