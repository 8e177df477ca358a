import threading
import weakref

from tfmigrate_iam.bulk.model import RepositorySelection
from tfmigrate_iam.bulk.session import Session


def run(count, work, jobs):
    selection = RepositorySelection("git", repos=tuple(map(str, range(count))), jobs=jobs)
    with Session(selection, print) as session:
        yield from session.work_on_each(work, limit=None)


def test_works_in_parallel_and_reports_in_order():
    all_four = threading.Barrier(4, timeout=60)

    def work(repository, result):
        all_four.wait()
        result.status = "none"

    assert [(one.repository, one.status) for one in run(8, work, jobs=4)] == [(str(n), "none") for n in range(8)]


def test_results_do_not_pile_up():
    alive = weakref.WeakValueDictionary()

    def work(repository, result):
        alive[repository.name] = result

    assert max(len(alive) for _ in run(2000, work, jobs=2)) <= 12


def test_an_unforeseen_error_stops_only_its_repository():
    def work(repository, result):
        result.migrated = 1 // int(repository.name)
        result.status = "opened"

    first, second = run(2, work, jobs=1)

    assert (first.status, second.status) == ("failed", "opened")
    assert first.detail.startswith("Unexpected ZeroDivisionError")
