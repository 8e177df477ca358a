"""Code that is only a copy is held, and nothing is written beside it."""

import subprocess

import pytest

from tests.support.rewriting import ATTACHMENT, PROVIDER, lay_out, outcome_of, run
from tfmigrate_iam.rewrite.options import Options
from tfmigrate_iam.rewrite.run import migrate

COMPONENT = """\
apiVersion: atmos/v1
kind: ComponentVendorConfig
spec:
  source:
    uri: https://ci:secret@host.test/components.git//worker?ref={{ .Version }}&sshkey=secret
"""
SOURCES = """\
kind: AtmosVendorConfig
spec:
  sources:
    - component: worker
      source: "host.test/components.git//{{ .Component }}"
      version: 1.10
      targets: [TARGET]
"""
CALL = 'module "iam" {\n  source = "./lib/iam"\n}\n'


def git(folder, *arguments):
    settings = ["-c", "user.name=a", "-c", "user.email=a@host.test", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", "-C", folder, *settings, *arguments], check=True, capture_output=True)


def committed(folder, files):
    lay_out(folder, files)
    for command in (["init"], ["add", "."], ["commit", "-m", "a"]):
        git(folder, *command)
    return folder


def sources(target):
    return SOURCES.replace("TARGET", target)


@pytest.mark.parametrize(
    ("manifests", "code", "said"),
    [
        ({"c/worker/component.yaml": COMPONENT}, "vendored", "https://host.test/components.git//worker (see c/worker/"),
        ({"c/worker/component.yml": "\ufeff" + COMPONENT.replace("\n", "\r\n")}, "vendored", "Atmos pulls"),
        ({"c/worker/component.yaml": COMPONENT + "  - ]"}, "vendored", "not valid"),
        ({"vendor.yaml": sources('"c/{{ .Component }}/{{.Version}}"')}, "vendored", "host.test/components.git//worker"),
        ({"vendor.yaml": sources('"c/{{ .Component | lower }}"')}, "vendored", "vendor.yaml"),
        ({"vendor.d/iam/a.yml": sources("{path: c/worker, version: 2}")}, "vendored", "vendor.d/iam/a.yml"),
        (
            {"vendor.yaml": "kind: AtmosVendorConfig\nspec: {imports: [more, vendor]}", "more.yaml": sources("c")},
            "vendored",
            "more.yaml",
        ),
        ({"cdktf.json": '{"output": "c"}'}, "generated", "CDKTF writes it"),
        ({".gitattributes": "c/** linguist-vendored\r\n"}, "vendored", "linguist-vendored"),
        ({".gitattributes": "c/* linguist-vendored"}, "vendored", "linguist-vendored"),
        ({"c/.gitattributes": "*.tf linguist-generated=true"}, "generated", "linguist-generated"),
        ({".gitattributes": "worker/ gitlab-generated"}, "generated", "gitlab-generated"),
    ],
)
def test_a_copy_is_held_and_its_source_is_named(tmp_path, manifests, code, said):
    outcome = outcome_of(tmp_path, {**manifests, "c/worker/1.10/main.tf": ATTACHMENT, "own/main.tf": ATTACHMENT})
    (hold,) = outcome.holds
    assert (hold.code, said in hold.reason, "secret" in hold.reason) == (code, True, False)
    assert [file.path for file in outcome.files] == [tmp_path / "own/main.tf"]


@pytest.mark.parametrize(
    "manifests",
    [
        {"c/component.yaml": "kind: Component\nspec: {source: {uri: x}}"},
        {"c/component.yaml": COMPONENT + '    excluded_paths: ["**/main.tf"]'},
        {"c/component.yaml": COMPONENT + '    included_paths: ["**/*.{md,yaml}"]'},
        {"c/component.yaml": "kind: ComponentVendorConfig\nspec: {mixins: [{uri: x, filename: context.tf}]}"},
        {"examples/vendor.yaml": sources("c")},
        {".gitattributes": "* linguist-vendored\n*.tf -linguist-vendored"},
        {".gitattributes": "c/** linguist-generated=false\n.terraform.lock.hcl linguist-generated"},
        {".gitmodules": '[submodule "c"]\npath = c\nurl = ../since-copied-in'},
    ],
)
def test_the_repositorys_own_code_is_migrated(tmp_path, manifests):
    outcome = outcome_of(committed(tmp_path, {**manifests, "c/main.tf": ATTACHMENT}), {})
    assert (outcome.holds, len(outcome.migrations)) == ([], 1)


def test_a_link_to_a_copy_is_held(tmp_path):
    lay_out(tmp_path, {"c/component.yaml": COMPONENT, "c/iam.tf": ATTACHMENT, "own/main.tf": PROVIDER})
    (tmp_path / "own/iam.tf").symlink_to("../c/iam.tf")
    outcome = outcome_of(tmp_path, {})
    assert ([hold.code for hold in outcome.holds], outcome.files) == (["vendored"], [])


def test_a_vendored_root_gets_no_import_blocks_for_a_module_of_ours(tmp_path):
    root = 'module "iam" {\n  source = "../iam"\n}\ndata "aws_region" "r" {\n  depends_on = [module.iam]\n}\n'
    outcome = outcome_of(
        tmp_path, {"c/component.yaml": COMPONENT, "c/main.tf": PROVIDER + root, "iam/a.tf": ATTACHMENT}
    )
    assert ([(hold.code, "Atmos" in hold.reason) for hold in outcome.holds], outcome.files) == (
        [("deferred-read", True)],
        [],
    )


def test_a_submodule_is_held_or_reported_as_not_read(tmp_path):
    library = committed(tmp_path / "library", {"main.tf": ATTACHMENT})
    app = committed(tmp_path / "app", {"main.tf": PROVIDER + CALL})
    for path in ("lib/iam", "theme"):
        git(app, "submodule", "add", library, path)
    git(app, "submodule", "deinit", "--force", "theme")

    outcome = migrate([app], Options())
    assert [(hold.code, str(library) in hold.reason) for hold in outcome.holds] == [("vendored", True)]
    assert (outcome.files, outcome.not_read) == ([], [])
    assert len(migrate([app / "lib/iam"], Options()).migrations) == 1

    git(app, "submodule", "deinit", "--force", "lib/iam")
    assert [note.path for note in migrate([app], Options()).not_read] == [app / "lib/iam"]


def test_ignored_output_of_cdktf_is_reported_as_not_read_until_it_is_asked_for(tmp_path):
    files = {"cdktf.json": "{}", ".gitignore": "cdktf.out", "cdktf.out/stacks/dev/cdk.tf": ATTACHMENT}
    report = run("rewrite", committed(tmp_path, files)).stdout
    assert ("cdktf.out" in report, "not read" in report.lower(), "Nothing to migrate." in report) == (True, True, False)

    outcome = migrate([tmp_path, tmp_path / "cdktf.out"], Options())
    assert ([hold.code for hold in outcome.holds], outcome.files, outcome.not_read) == (["generated"], [], [])
