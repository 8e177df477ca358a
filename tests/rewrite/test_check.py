"""The self-check, shown faults that the rules do not have."""

from pathlib import Path

import pytest

from tfmigrate_iam.rewrite.check import Cycle, check
from tfmigrate_iam.terraform.reading.files import SourceFile
from tfmigrate_iam.terraform.reading.module import Module
from tfmigrate_iam.terraform.search.disk import InputError

KEPT = '# above\nresource "a" "kept" {\n  x = 1 # beside\n}\n'
OLD = 'resource "a" "old" {}\n'
NEW = 'resource "a" "new" {}\n'


def module(text):
    return Module(Path(), [SourceFile(Path("main.tf"), text)])


@pytest.mark.parametrize(
    ("after", "said"),
    [
        (KEPT + NEW + "}", "does not parse"),
        (NEW, "a.kept would be lost"),
        (KEPT.replace("# above\n", "# changed\n") + NEW, "no edit touches it"),
        (KEPT.replace(" # beside", "") + NEW, "'# beside' would be lost"),
        (KEPT.replace("1", "a.old.id") + NEW, "a reference to a.old would remain"),
        (KEPT, "a.new would not be declared"),
        (KEPT + NEW.replace("{}", "{ x = aws_iam_role.missing.id }"), "which does not exist"),
    ],
)
def test_a_faulty_result_is_refused(after, said):
    with pytest.raises(InputError) as raised:
        check(module(KEPT + OLD), module(after), {"a.old": ["a.new"]})
    assert said in raised.value.message


MOVED = "moved {\n  from = a.first\n  to   = a.kept\n}\n"


@pytest.mark.parametrize(
    ("staying", "lost", "said"),
    [
        (MOVED, MOVED, "moved would be lost"),
        (MOVED, MOVED.replace("first", "second"), "moved would be lost"),
        ("locals {}\n", "locals {}\n", "no edit touches it"),
        ("# twice\n", "# twice\n", "no edit touches it"),
    ],
)
def test_losing_one_of_two_alike_is_refused(staying, lost, said):
    before = module(f"{KEPT}\n{staying}\n{lost}\n{OLD}")
    check(before, module(f"{KEPT}\n{staying}\n{lost}\n{NEW}"), {"a.old": ["a.new"]})
    with pytest.raises(InputError, match=said):
        check(before, module(f"{KEPT}\n{staying}\n{NEW}"), {"a.old": ["a.new"]})


def test_a_cycle_is_refused():
    after = KEPT.replace("1", "a.new.id") + NEW.replace("{}", "{ x = a.kept.id }")
    with pytest.raises(Cycle) as raised:
        check(module(KEPT + OLD), module(after), {"a.old": ["a.new"]})
    assert set(raised.value.addresses) == {"a.kept", "a.new"}


@pytest.mark.parametrize(("identifier", "said"), [("a.old.id", "a reference to a.old"), ("1 +", "does not parse")])
def test_a_faulty_import_is_refused(identifier, said):
    with pytest.raises(InputError, match=said):
        check(module(OLD), module(NEW), {"a.old": ["a.new"]}, [f"import {{\nto = a.new\nid = {identifier}\n}}"])
