"""Which engine version each job of a GitHub workflow installs, and in which folders the job uses it.

Where a workflow does not plainly show a folder, or whether a job runs, the pin is taken to apply.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from ...graphs import reachable
from ..reading import Codebase, InputError
from .constraints import NEWEST_TERRAFORM_NEEDED, OPENTOFU, TERRAFORM, Pin, is_capped_below
from .selections import (
    WORKFLOW_GLOBS,
    as_constraint,
    first_line,
    image_pins,
    read_text,
    selected_pin,
    string,
    table,
    tables,
    unreadable,
    yaml_table,
)

YamlTable = dict[str, Any]
WILDCARD = "*"  # Stands for a value that the files do not show.
# By action, the inputs that name a version
_SETUP_ACTIONS = {
    "hashicorp/setup-terraform": {"terraform_version": TERRAFORM},
    "opentofu/setup-opentofu": {"tofu_version": OPENTOFU},
    "gruntwork-io/terragrunt-action": {"tf_version": TERRAFORM, "tofu_version": OPENTOFU},
}
_MOST_JOBS = 4096  # GitHub allows a matrix 256, but here each is combined with every `include` entry.
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_SHELL_VARIABLE = re.compile(r"\$(?:\{[^}]*\}|\w+)")
_SCRIPT = re.compile(r"(?m)^[ \t]*(?:(?:make|just|task|bash|sh)[ \t]+(?!fmt\b)|(?:\.?[\w-]*/)+[\w.-]+(?:\s|$))")
_ENGINE_COMMAND = re.compile(r"(?:^|[\s;&|(])(?:terraform|tofu|terragrunt)[ \t]+([^\n;&|)]*)")
_OTHER_FOLDER = re.compile(r"(?:\b(?:cd|pushd) +|-(?:chdir|working-dir)[= ])([^\s;&|)]+)")
_LOADING_COMMANDS = {"init", "validate", "plan", "apply", "destroy", "test", "import", "refresh", WILDCARD}


class _Step(NamedTuple):
    """A step of a job, with its expressions worked out."""

    path: Path
    action: str  # Or the image that it runs in
    inputs: dict[str, str]
    script: str
    folder: str


def workflow_versions(codebase: Codebase, checkout: Path, may_be_tofu: bool) -> Iterator[tuple[str, Pin]]:
    """Each engine version that a workflow installs, with a folder that it applies to.

    Unless `may_be_tofu`, it may give nothing for workflows that only install a new enough Terraform.
    """
    texts, documents = {}, {}
    for path in (path for glob in WORKFLOW_GLOBS for path in sorted(checkout.glob(glob))):
        try:
            texts[path] = read_text(codebase, path)
        except InputError as error:
            yield WILDCARD, unreadable(error)
    if not _is_worth_parsing(checkout, "\n".join(texts.values()), may_be_tofu):
        return
    for path, text in texts.items():
        try:
            if any(word in text.lower() for word in ("terraform", "tofu", "terragrunt", "./.github/")):
                documents[path] = yaml_table(path, text)
        except InputError as error:
            yield WILDCARD, unreadable(error)
    for steps in _Workflows(checkout, documents).all_jobs():
        if pins := [pin for step in steps for pin in _installed(codebase, checkout, step)]:
            yield from product(_folders(steps), pins)


class _Workflows:
    def __init__(self, checkout: Path, documents: dict[Path, YamlTable]) -> None:
        self._checkout, self._documents = checkout, documents
        self._named = cache(self._find)

    def all_jobs(self) -> Iterator[list[_Step]]:
        jobs = (table(job) for document in self._documents.values() for job in table(document, "jobs").values())
        called = {self._local(job) for job in jobs}
        for path, document in self._documents.items():
            if path not in called or set(table(document, "on")) != {"workflow_call"}:
                triggers = table(document, "on")
                declared = table(triggers, "workflow_dispatch", "inputs") | table(triggers, "workflow_call", "inputs")
                # Whoever starts it chooses the folder, but seldom another version.
                inputs = {name: value for name, value in _defaults(declared).items() if "version" in name.lower()}
                yield from self._jobs(path, inputs, (path,))

    def _jobs(self, path: Path, inputs: YamlTable, trail: tuple[Path, ...]) -> Iterator[list[_Step]]:
        document = self._documents[path]
        for job in map(table, table(document, "jobs").values()):
            for matrix in _combinations(table(job, "strategy", "matrix")):
                context = _with_env(_with_env({"inputs": inputs, "matrix": matrix}, document), job)
                if (called := self._local(job)) and called not in trail:
                    defaults = _defaults(table(self._documents[called], "on", "workflow_call", "inputs"))
                    yield from self._jobs(called, defaults | _inputs(job, context), (*trail, called))
                else:
                    image = _expand(table(job, "container").get("image", job.get("container")), context)
                    settings = table(document, "defaults", "run") | table(job, "defaults", "run")
                    steps = self._steps(job, context, string(settings.get("working-directory")), trail)
                    yield [_Step(path, image, {}, "", ""), *steps]

    def _steps(self, owner: YamlTable, outer: YamlTable, folder: str, trail: tuple[Path, ...]) -> Iterator[_Step]:
        """The steps of a job or an action. A use of the repository's own composite action is replaced by its steps."""
        for step in tables(owner.get("steps")):
            context = _with_env(outer, step)
            inputs = _inputs(step, context)
            if (called := self._local(step)) and called not in trail:
                action = self._documents[called]
                inner = context | {"inputs": _defaults(table(action, "inputs")) | inputs}
                yield from self._steps(table(action, "runs"), inner, "", (*trail, called))
            else:
                name = string(step.get("uses")).partition("@")[0].lower()
                script = _with_variables(_expand(step.get("run"), context), context["env"])
                yield _Step(trail[-1], name, inputs, script, _expand(step.get("working-directory", folder), context))

    def _local(self, user: YamlTable) -> Path | None:
        """The workflow or action of this repository that a job or a step uses."""
        return self._named(string(user.get("uses")))

    def _find(self, name: str) -> Path | None:
        target = self._checkout / name
        candidates = (target, target / "action.yml", target / "action.yaml")
        return next((path for path in candidates if path in self._documents), None)


def _combinations(matrix: YamlTable) -> list[YamlTable]:
    """The values of each job of a matrix, erring towards too many.

    `exclude` is ignored, and each `include` entry is combined with every job.
    """
    axes = {name: values for name, values in matrix.items() if isinstance(values, list)}
    included, _ = tables(axes.pop("include", None)), axes.pop("exclude", None)
    extras = [{}, *included] if axes else included or [{}]
    jobs = (dict(zip(axes, values, strict=True)) | extra for values in product(*axes.values()) for extra in extras)
    return list(islice(jobs, _MOST_JOBS))


def _defaults(declared: YamlTable) -> YamlTable:
    return {name: _expand(input["default"], {}) for name, input in declared.items() if "default" in table(input)}


def _inputs(user: YamlTable, context: YamlTable) -> dict[str, str]:
    return {name: _expand(value, context) for name, value in table(user, "with").items()}


def _with_env(context: YamlTable, owner: YamlTable) -> YamlTable:
    own = {name: _expand(value, context) for name, value in table(owner, "env").items()}
    return context | {"env": table(context, "env") | own}


def _expand(value: object, context: YamlTable) -> str:
    """The text with each `${{ ... }}` replaced by its value in the context, or by WILDCARD if it has none there."""

    def value_of(match: re.Match[str]) -> str:
        if match[1] == "github.workspace":
            return "/"
        *keys, last = match[1].removeprefix("github.event.").split(".")
        return string(table(context, *keys).get(last, WILDCARD))

    return _EXPRESSION.sub(value_of, string(value))


def _with_variables(script: str, env: dict[str, str]) -> str:
    """The script with its shell variables filled in, without comments and quotes, and with continued lines joined."""
    script = re.sub(r"(?m)^\s*#.*|[\"']|\\\n", "", script)
    return _SHELL_VARIABLE.sub(lambda match: env.get(match[0].strip("${}"), WILDCARD), script)


def _installed(codebase: Codebase, checkout: Path, step: _Step) -> Iterator[Pin]:
    yield from image_pins(step.path, f"{step.action} {step.script}")
    engines = _SETUP_ACTIONS.get(step.action, {})
    for name, engine in engines.items():
        version, path = step.inputs.get(name), step.path
        if file := step.inputs.get(f"{name}_file"):
            path = checkout / _from_the_top(file)
            try:
                version = first_line(read_text(codebase, path)) or version
            except InputError as error:
                yield unreadable(error)
        # Even without a version, an action that installs one engine shows which of them runs.
        if version or len(engines) == 1:
            yield selected_pin(engine, version or "latest", path, npm_syntax=True)


def _folders(steps: list[_Step]) -> list[str]:
    """The folders in which a job loads a configuration. A script may run the engine in any folder below its own."""
    loaded, formats = [], False
    for step in steps:
        commands = [set(arguments.split()) for arguments in _ENGINE_COMMAND.findall(step.script)]
        formats = formats or any("fmt" in words for words in commands)
        if any(words & _LOADING_COMMANDS and "fmt" not in words for words in commands):
            loaded += [_from_the_top(step.folder, target) for target in _OTHER_FOLDER.findall(step.script) or ["."]]
    starts = [step.folder for step in steps if _SCRIPT.search(step.script)]
    # A job that only formats is no cap, since `fmt` accepts blocks that it does not know.
    # If a job runs no script and not even `fmt`, another action or program must run the engine.
    if not starts and not formats:
        starts = [step.folder for step in steps if step.script and step.folder] or [""]
    return loaded or [_from_the_top(start, below) for start in starts for below in (".", WILDCARD)]


def _from_the_top(*parts: str) -> str:
    """A path from the top of the repository, which a leading slash stands for."""
    return posixpath.normpath(posixpath.join("/", *parts)).lstrip("/") or "."


# Working out all jobs can take longer than the migration, so a search of the text rules most repositories out.

_LINE = re.compile(r".*")
_EMPTY_LINE = re.compile(r"\s*(?:#.*)?")
_ABOUT_AN_INPUT = re.compile(r"\s*(?:type|required|description):.*")
_VALUE = r"\$\{\{ *+[\w.-]*\.(?P<name>[\w-]++) *+\}\}|(?P<text>[\w.~^<>= ]*+)"
# Such as `"1.9.8"`, `default: ~1` or `- ${{ env.VERSION }}`
_SIMPLE_VALUE = re.compile(rf"""\s*+(?:default:|-|)\s*+["']?(?:{_VALUE})["']?\s*+(?:#.*)?""")


def _is_worth_parsing(checkout: Path, text: str, may_be_tofu: bool) -> bool:
    lowered = text.lower()
    used = (item for action, inputs in _SETUP_ACTIONS.items() if action in lowered for item in inputs.items())
    needs_parsing = (may_be_tofu or engine == OPENTOFU or may_cap_terraform(text, name) for name, engine in used)
    return any(image_pins(checkout, text)) or any(needs_parsing)


class _Doubt(Exception):
    """Raised where the text leaves a version in doubt, so that the workflows must be parsed."""


def may_cap_terraform(text: str, key: str) -> bool:
    """Whether the YAML text may give `key` a Terraform version that is too old, judged without parsing.

    It is False only if each value of the key, given directly or through other keys, is plainly new enough.
    """

    def keys_behind(key: str) -> Iterator[str]:
        for line in _lines_of_values(text, key):
            if _ABOUT_AN_INPUT.fullmatch(line):
                continue
            if not (value := _SIMPLE_VALUE.fullmatch(line)):
                raise _Doubt
            if value["name"]:
                yield value["name"]
            elif is_capped_below(as_constraint(value["text"].strip(), npm_syntax=True), NEWEST_TERRAFORM_NEEDED):
                raise _Doubt

    try:
        reachable([key], keys_behind)
    except _Doubt:
        return True
    return False


def _lines_of_values(text: str, key: str) -> Iterator[str]:
    """Wherever the key is set: the rest of its line, and the lines that are nested under it."""
    for found in re.finditer(rf"""{re.escape(key)}["']?[ \t]*:""", text):
        before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        if before.strip(" -"):  # It is quoted, inside braces, or the end of a longer key.
            raise _Doubt
        margin, lines = " " * len(before), _LINE.finditer(text, found.end())
        yield next(lines)[0]
        for line in (match[0] for match in lines):
            if _EMPTY_LINE.fullmatch(line):
                continue
            if not line.startswith((f"{margin} ", f"{margin}-")):
                break
            yield line
