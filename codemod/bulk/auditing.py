"""Audits a selection of repositories as one, so that a policy which two of them attach is noticed."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from ..audit.findings import AuditRun
from ..audit.model import Audit, Finding
from ..audit.sharing import add_sharing
from ..rewrite.options import Options
from ..rewrite.outcome import Outcome
from .clone import Clone
from .model import RemoteRepository
from .modules.graph import ModuleGraph
from .session import Session


class SelectionAudit:
    """Collects the audit of each repository. Call `add` from any thread, and then `finish`.

    The policies that each repository attaches are kept in a temporary file, so that only the findings take memory.
    """

    def __init__(self, session: Session) -> None:
        self._folder = session.temporary_folder()
        self._parts: dict[str, tuple[Audit, Path]] = {}

    def add(self, clone: Clone, options: Options) -> tuple[Outcome, list[Finding]]:
        """Audits one repository, and returns its migration and findings. `finish` may later raise their risks."""
        run = AuditRun([clone.root], options, clone.repository.name)
        with NamedTemporaryFile(dir=self._folder, delete=False) as file:
            pickle.dump(list(run.attached()), file)
        self._parts[clone.repository.name] = run.audit, Path(file.name)
        return run.outcome, run.audit.findings

    def finish(self) -> Audit:
        """Joins the audits, and compares the policies of all repositories."""
        parts = [self._parts[name] for name in sorted(self._parts, key=str.casefold)]
        whole = Audit()
        for audit, _ in parts:
            whole.repositories += audit.repositories
            whole.findings += audit.findings
            whole.failures += audit.failures
        add_sharing(whole.findings, (attached for _, path in parts for attached in pickle.loads(path.read_bytes())))
        whole.sort()
        return whole


def audit_selection(session: Session, options: Options, on_read: Callable[[], None]) -> Audit:
    """`bulk audit`. It calls `on_read` after each repository, for a progress bar."""
    options = options._replace(confined=True)
    audits, modules = SelectionAudit(session), ModuleGraph(session, options)

    def read(repository: RemoteRepository) -> None:
        with session.clone(repository) as clone:
            clone.fetch(session.base)
            modules.add_base(clone, options, *audits.add(clone, options))

    unread: list[tuple[str, str, str]] = []
    attempts = session.map(partial(session.attempt, read), session.repositories)
    for repository, cut_short in zip(session.repositories, attempts, strict=True):
        if cut_short:
            unread.append((repository.name, cut_short.status, cut_short.detail))
        on_read()
    audit = audits.finish()
    modules.follow_calls()
    audit.unread, audit.unread_modules = unread, [*modules.unread_modules(), *modules.older_versions_in_use()]
    return audit
