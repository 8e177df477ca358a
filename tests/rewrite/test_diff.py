import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from tfmigrate_iam.rewrite.diff import unified_diff
from tfmigrate_iam.rewrite.outcome import FileChange

LINES = st.lists(
    st.sampled_from([b"}\n", b"\n", b"a\r\n", b"--- b\n", b"\xff\n", *(b"%d\n" % n for n in range(9))]), max_size=25
)
TEXTS = st.none() | st.builds(lambda lines, last: b"".join(lines) + last, LINES, st.sampled_from([b"end", b"end\n"]))
NAMES = st.sampled_from(["main.tf", "a b/é.tf", 'quo"te.tf', "line\nbreak.tf"])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(NAMES, TEXTS, TEXTS)
def test_git_applies_the_diff(tmp_path_factory, name, before, after):
    before = b"other\n" if before == after else before
    folder = tmp_path_factory.mktemp("diff")
    path = folder / name
    if before is not None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(before)
    diff = unified_diff([FileChange(path, before, after)], folder)
    subprocess.run(["git", "apply", "-"], input=diff, cwd=folder, check=True, capture_output=True)
    assert (path.read_bytes() if path.exists() else None) == after
