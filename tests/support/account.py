"""A mock of AWS on loopback. It records the calls that write, and lists who holds which policy."""

import json
import logging
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from unittest import mock
from urllib.parse import parse_qsl

import boto3
from botocore.config import Config
from moto.moto_api._internal.models import moto_api_backend
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

HOME = "123456789012"  # where moto puts a caller who has assumed no role
READING = ("Get", "List", "Describe", "AssumeRole")
CREDENTIALS = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}


def allow(*actions: str) -> str:
    """A policy document."""
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]})


class Write(NamedTuple):
    action: str  # such as DetachRolePolicy
    subject: str = ""  # a principal's name, or the Name of what another service writes
    policy: str = ""  # an ARN, or an inline policy's name

    @property
    def is_grant(self) -> bool:
        return self.action.startswith(("Attach", "Put")) and self.action.endswith("Policy")


class Grant(NamedTuple):
    kind: str  # role, user or group
    principal: str
    policy: str  # an ARN, or an inline policy's name
    document: str = ""  # of an inline policy


class Account:
    """Moto keeps its data in the process, so a process has one of these: use the `account` fixture."""

    def __init__(self) -> None:
        self.writes: list[Write] = []  # in the order in which they took effect
        self.grant_seconds = 0.0  # slows grants down, to expose whatever does not wait for them
        self._answers_to_writes: dict[str, Response] = {}  # by the ID that an SDK gives all attempts at one call
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._moto_lock = threading.Lock()
        self._server = make_server("127.0.0.1", 0, Request.application(self._answer), threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        self._settings = mock.patch.dict(os.environ, MOTO_IAM_LOAD_MANAGED_POLICIES="true")

    def __enter__(self) -> "Account":
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._settings.start()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._settings.stop()

    def reset(self) -> None:
        """Empty every account."""
        moto_api_backend.reset()
        self.writes.clear()
        self._answers_to_writes.clear()
        self.grant_seconds = 0.0

    def iam(self, account_id: str = HOME) -> Any:
        """A boto3 client. A provider reaches another account by assuming any role in it."""
        if account_id == HOME:
            return self._client("iam")
        role = f"arn:aws:iam::{account_id}:role/admin"
        keys = self._client("sts").assume_role(RoleArn=role, RoleSessionName="test")["Credentials"]
        return self._client("iam", aws_access_key_id=keys["AccessKeyId"], aws_session_token=keys["SessionToken"])

    def grants(self, account_id: str = HOME) -> set[Grant]:
        iam = self.iam(account_id)
        found = set()
        for kind in ("role", "user", "group"):
            for name in _principals(iam, kind):
                attached = _call(iam, "list_attached_{}_policies", kind, name)()["AttachedPolicies"]
                found.update(Grant(kind, name, policy["PolicyArn"]) for policy in attached)
                for policy in _call(iam, "list_{}_policies", kind, name)()["PolicyNames"]:
                    document = _call(iam, "get_{}_policy", kind, name)(PolicyName=policy)["PolicyDocument"]
                    found.add(Grant(kind, name, policy, json.dumps(document, sort_keys=True)))
        return found

    def attach(self, kind: str, principal: str, arn: str, account_id: str = HOME) -> None:
        """Attach a policy behind Terraform's back. A principal that does not exist is created."""
        iam = self._iam_with(kind, principal, account_id)
        _call(iam, "attach_{}_policy", kind, principal)(PolicyArn=arn)

    def put_inline(self, kind: str, principal: str, name: str, document: str, account_id: str = HOME) -> None:
        """Like `attach`, for an inline policy."""
        iam = self._iam_with(kind, principal, account_id)
        _call(iam, "put_{}_policy", kind, principal)(PolicyName=name, PolicyDocument=document)

    def _iam_with(self, kind: str, principal: str, account_id: str) -> Any:
        iam = self.iam(account_id)
        if principal not in _principals(iam, kind):
            _call(iam, "create_{}", kind, principal)(**({"AssumeRolePolicyDocument": "{}"} if kind == "role" else {}))
        return iam

    def _client(self, service: str, **credentials: str) -> Any:
        return boto3.client(service, endpoint_url=self.url, config=Config(proxies={}), **CREDENTIALS | credentials)

    def _answer(self, request: Request) -> Response:
        body = request.get_data()
        write = _as_write(request.headers.get("X-Amz-Target"), body)
        if write and write.is_grant:
            time.sleep(self.grant_seconds)
        replay = Request.from_values(
            request.path,
            request.host_url,
            request.query_string.decode(),
            request.method,
            headers=list(request.headers),
            data=body,
        )
        call_id = request.headers.get("Amz-Sdk-Invocation-Id")
        with self._moto_lock:
            # On a busy machine, the provider's SDK can close its connection before it has read a fast answer.
            # It then retries. Run again, a create would fail with EntityAlreadyExists and be recorded twice.
            if call_id in self._answers_to_writes:
                return self._answers_to_writes[call_id]
            answer = Response.from_app(self._moto, replay.environ, buffered=True)
            if write:
                self.writes.append(write)
                if call_id:
                    self._answers_to_writes[call_id] = answer
            return answer


def _as_write(json_target: str | None, body: bytes) -> Write | None:
    fields = json.loads(body) if json_target else dict(parse_qsl(body.decode()))
    action = json_target.split(".")[-1] if json_target else fields.get("Action")
    if not action or action.startswith(READING):
        return None
    subject = fields.get("RoleName") or fields.get("UserName") or fields.get("GroupName") or fields.get("Name", "")
    return Write(action, subject, fields.get("PolicyArn") or fields.get("PolicyName", ""))


def _principals(iam: Any, kind: str) -> list[str]:
    return list(iam.get_paginator(f"list_{kind}s").paginate().search(f"{kind.title()}s[].{kind.title()}Name"))


def _call(iam: Any, method: str, kind: str, principal: str) -> Callable[..., Any]:
    """IAM has each method three times: for roles, users and groups."""
    return partial(getattr(iam, method.format(kind)), **{f"{kind.title()}Name": principal})
