"""A real Gitea on loopback, for the end-to-end tests and the benchmark."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import requests

from tests.support.programs import program

SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = {page_size}
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    forge = "gitea"

    def __init__(self, url, token):
        self.url = url
        self.token = token

    def call(self, method, path, **body):
        headers = {"Authorization": f"token {self.token}"}
        response = requests.request(method, f"{self.url}/api/v1/{path}", json=body or None, headers=headers, timeout=60)
        assert response.ok, response.text
        return response.json() if response.content else None

    def remote(self, name):
        """A URL with which plain git can clone and push."""
        return f"{self.url.replace('://', f'://admin:{self.token}@')}/{name}.git"


@contextmanager
def running_gitea(folder, page_size=50):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = folder / "app.ini"
    settings.write_text(SETTINGS.format(port=port, page_size=page_size))
    gitea = [program("gitea"), "--work-path", folder, "--config", settings]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}

    def run(arguments):
        return subprocess.check_output([*gitea, *arguments.split()], env=environment, text=True)

    run("migrate")
    run("admin user create --admin --username admin --email admin@example.com --random-password")
    run("admin user must-change-password --unset admin")
    token = run("admin user generate-access-token --username admin --scopes all --raw").split()[-1]
    url = f"http://127.0.0.1:{port}"
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen([*gitea, "web"], env=environment, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not _answers(url):
            assert server.poll() is None and time.monotonic() < deadline, (folder / "server.log").read_text()
            time.sleep(0.1)
        yield Gitea(url, token)
    finally:
        server.kill()
        server.wait()


def _answers(url):
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/api/healthz", timeout=60).ok
    return False
