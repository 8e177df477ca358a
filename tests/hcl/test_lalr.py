import logging
import os
import subprocess
import sys

import lark

from tfmigrate_iam.hcl import lalr


def run_python(code: str, cache_home) -> str:
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache_home)}
    command = [sys.executable, "-c", f"import sys; from tfmigrate_iam import hcl; {code}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def assert_parses(cache_home) -> None:
    assert run_python("print(hcl.parse('a = [1]').code)", cache_home) == "a = [1]\n"


def test_the_grammar_has_no_conflicts(caplog):
    def logs_a_conflict(grammar: str) -> bool:
        with caplog.at_level(logging.WARNING, logger="lark"):
            lark.Lark(grammar, parser="lalr", start=lalr.STARTS, debug=True)
        return "conflict" in caplog.text

    assert not logs_a_conflict(lalr.GRAMMAR)
    assert logs_a_conflict(lalr.GRAMMAR + "%extend expression: expression ARROW expression\n")


def test_skimming_does_not_import_lark(tmp_path):
    assert run_python("hcl.skim('a {}'); print('lark' in sys.modules)", tmp_path) == "False\n"


def test_the_parser_is_cached_privately_and_a_corrupt_cache_is_rebuilt(tmp_path):
    assert_parses(tmp_path)
    (cache,) = tmp_path.glob("tfmigrate-iam/*.bin")
    assert cache.parent.stat().st_mode & 0o077 == 0
    written = cache.stat()
    assert run_python("hcl.parse(''); print({'lark', 'regex'} & sys.modules.keys())", tmp_path) == "set()\n"
    assert cache.stat().st_mtime_ns == written.st_mtime_ns

    content = cache.read_bytes()
    for damaged in (b"", content[: len(content) // 2], content.replace(b"EQUALS", b"EQUALZ")):
        cache.write_bytes(damaged)
        assert_parses(tmp_path)
        assert cache.read_bytes() != damaged
        assert cache.stat().st_mode & 0o077 == 0


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert_parses(tmp_path / "file")

    assert_parses(tmp_path)
    (cache,) = tmp_path.glob("tfmigrate-iam/*.bin")
    cache.unlink()
    cache.mkdir()
    assert_parses(tmp_path)


def test_a_folder_that_others_can_write_to_is_not_used(tmp_path):
    folder = tmp_path / "tfmigrate-iam"
    folder.mkdir()
    folder.chmod(0o777)
    assert_parses(tmp_path)
    assert list(folder.iterdir()) == []
