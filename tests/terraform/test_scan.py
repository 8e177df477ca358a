import subprocess
from copy import deepcopy

import pytest

from tests.support.rewriting import lay_out
from tfmigrate_iam.terraform.reading import Scan, Search
from tfmigrate_iam.terraform.search import scan


@pytest.mark.parametrize(
    ("source", "expected"),
    [("../modules/role", "modules/role"), ("../link", "modules/role"), ("../link/../app", "modules/app")],
)
def test_a_local_source_leads_where_the_file_system_does(tmp_path, source, expected):
    call = f'module "role" {{\n  source = "{source}"\n}}\n'
    lay_out(tmp_path, {"app/main.tf": call, "modules/role/main.tf": "", "modules/app/main.tf": ""})
    (tmp_path / "link").symlink_to("modules/role")
    assert Scan(tmp_path, Search([]), confined=False).callers == {str(tmp_path / expected): {str(tmp_path / "app")}}


def test_a_large_tree_is_scanned_in_parts_as_a_small_one_is_whole(tmp_path, monkeypatch):
    files = {f"live/{number}/main.tf": 'module "m" {\n  source = "../../m"\n}\n' for number in range(9)}
    files |= {"m/main.tf": "# mark", "m/a/b/.terraform/x.tf": "", "m/a/b/c/terragrunt.hcl": "", "m/a/b/cdktf.json": ""}
    files |= {".gitignore": "ignored.tf", "live/8/deep/ignored.tf": "# mark"}
    files |= {"live/7/nested/.gitignore": "own.tf", "live/7/nested/deep/own.tf": "# mark"}
    lay_out(tmp_path, files)
    for checkout in (tmp_path, tmp_path / "live/7/nested"):
        subprocess.run(["git", "init", "--quiet"], cwd=checkout, check=True)
    (tmp_path / "m/a/b/link.tf").symlink_to(tmp_path / "m/main.tf")
    (tmp_path / "m/a/b/broken.tf").symlink_to(tmp_path / "nowhere")

    def copying_map(search, parts, _processes):  # As with other processes, the scan sees only what each part returns.
        return [search(part) for part in map(deepcopy, parts)]

    monkeypatch.setattr(scan, "map_in_processes", copying_map)
    monkeypatch.setattr(scan, "CAN_FORK", True)

    def found(large_tree):
        monkeypatch.setattr(scan, "_LARGE_TREE", large_tree)
        result = Scan(tmp_path, Search([b"mark"]), confined=False)
        lists = result.code_files, result.data_folders, result.manifests, result.terragrunt_folders
        unordered = result.marked, result.callers, result.links, result.checkouts, result.ignored
        return *unordered, *map(sorted, lists), [error.args for error in result.errors]

    whole = found(1000)
    assert all(whole)
    assert whole[0].keys() == {str(tmp_path / "m"), str(tmp_path / "m/a/b")}
    assert found(2) == found(8) == whole
