"""Loads a saved plan or its JSON, and names what else people pass by mistake."""

import io
import json
import re
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..terraform import engines
from ..terraform.reading.terragrunt.folders import CACHE, holds_code, is_unit
from .model import Json, Plan, PlanError
from .reader import read_plan

START_OF_JSON = re.compile(r'\{\s*"format_version"')
HOW_TO_PLAN = "Save a plan with `terraform plan -out=FILE`, and pass FILE or the output of `terraform show -json FILE`."


def load_plan(data: bytes, folder: Path, engine: str | None = None) -> Plan:
    """Read a plan in either form. A saved one is shown in `folder`, by `engine` or else the program that made it."""
    if data.startswith(b"PK\x03\x04"):
        document = _show(data, folder, engine, maker=engine or _maker_of(data))
    else:
        document = _decode(data)
        if "encrypted_data" in document:
            document = _show(data, folder, engine, maker="tofu")
        elif "remote_plan_format" in document:
            document = _show(data, folder, engine, maker="terraform")
    _require_plan(document)
    return read_plan(document)


def show_plan(engine: engines.Engine, path: Path, arguments: Sequence[str] = ()) -> Plan:
    """Read a plan that `engine` has saved. Raises EngineFailed."""
    document = _shown(engine, path, arguments)
    _require_plan(document)
    return read_plan(document)


def _shown(engine: engines.Engine, path: Path, arguments: Sequence[str] = ()) -> Json:
    return _decode(engine.output(["show", "-json", "-no-color", *arguments, str(path)]), from_engine=True)


def _decode(data: bytes, from_engine: bool = False) -> Json:
    """Parse a plan's JSON. A version manager or a hook may have printed lines before it, or after an engine's."""
    encoding = json.detect_encoding(data)  # PowerShell redirects to UTF-16, or to UTF-8 with a byte order mark
    try:
        text = data.decode(encoding)
        decoder, start = json.JSONDecoder(object_hook=_without_state), START_OF_JSON.search(text)
        if start:
            document, end = decoder.raw_decode(text, start.start())
            if text[end:].strip() and (not from_engine or START_OF_JSON.search(text, end)):
                raise json.JSONDecodeError("Extra data", text, end)
        else:
            document = decoder.decode(text)
    except UnicodeDecodeError as error:
        raise PlanError(f"neither a saved plan nor {encoding} text (byte {error.start}). {HOW_TO_PLAN}") from None
    except json.JSONDecodeError as error:
        raise PlanError(_why_not_json(text, error)) from None
    except ValueError:
        raise PlanError("JSON with a number too long for a plan.") from None
    if not isinstance(document, dict):
        raise PlanError(f"JSON, but not a plan. {HOW_TO_PLAN}")
    return document


def _without_state(value: Json) -> Any:
    """Drop the resources in a plan's two states as they are parsed. They repeat its changes, and take most memory."""
    return None if "sensitive_values" in value and value.get("mode") == "managed" else value


def _why_not_json(text: str, error: json.JSONDecodeError) -> str:
    start = text[:2000].lstrip()
    if not start:
        return f"empty. {HOW_TO_PLAN}"
    if start.startswith('{"@level"'):
        return f"the log that `plan -json` prints, which holds no values. {HOW_TO_PLAN}"
    if not start.startswith("{") and not START_OF_JSON.search(text):
        return f"text, not a saved plan or its JSON. {HOW_TO_PLAN}"
    if error.msg == "Extra data":
        return f"more follows the JSON, at line {error.lineno}, column {error.colno}. Pass one plan and nothing else."
    return f"JSON that is cut off or damaged at line {error.lineno}, column {error.colno}."


def _require_plan(document: Json) -> None:
    version = document.get("format_version")
    if not version or not document.keys() & {"planned_values", "resource_changes", "errored"}:
        is_state = document.keys() & {"values", "lineage"} or document.keys() == {"format_version"}
        if "errors" in document:
            raise PlanError("an API's error message, not a plan. Check the run's ID and the token's permissions.")
        raise PlanError(f"{'a state' if is_state else 'JSON'}, but not a plan. {HOW_TO_PLAN}")
    if str(version).partition(".")[0] not in ("0", "1"):
        raise PlanError("a plan whose format_version is past 1.x, which is the last that this version reads.")


def _maker_of(saved_plan: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(saved_plan)) as archive, archive.open("tfplan") as member:
            names_opentofu = b"registry.opentofu.org/" in member.read(1 << 24)
    except (KeyError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise PlanError(f"a zip archive, but not a whole saved plan. {HOW_TO_PLAN}") from None
    # OpenTofu can also take its providers from Terraform's registry.
    return engines.installed_engine(prefers_opentofu=names_opentofu)


def _show(saved_plan: bytes, folder: Path, program: str | None, maker: str) -> Json:
    # Only Terragrunt knows where a unit is initialised. But a unit with code of its own may be run without it.
    needs_terragrunt = is_unit(folder) and ((folder / CACHE).is_dir() or not holds_code(folder))
    engine = engines.Engine(folder, program or (None if needs_terragrunt else maker), needs_terragrunt)
    with tempfile.TemporaryDirectory() as scratch:  # the plan may have come through a pipe
        path = Path(scratch, "tfplan")
        path.write_bytes(saved_plan)
        try:
            return _shown(engine, path)
        except engines.EngineMissing as missing:
            raise PlanError(
                f"a saved plan, but `{missing}` is not there to read it. Use --engine, or pass the plan's JSON."
            ) from None
        except engines.EngineFailed as complaint:
            raise PlanError(
                f"`{engine.program} show` failed in {folder}. It needs the version that made the plan (--engine) "
                f"and the initialised root module (--chdir). It said: {complaint}"
            ) from None
