"""The one loop that hands tasks to a pool and takes their results, for a search, `evaluate` and `train`."""

from collections.abc import Callable
from typing import Protocol

from nsganet.cluster.pool.interface import Pool
from nsganet.driver.views.display import Display, Watched
from nsganet.genome import RunError
from nsganet.workers.task import Result, Task


class Work(Watched, Protocol):
    @property
    def most_at_once(self) -> int:
        """No more workers than this can be of use from now on."""

    def new_tasks(self, idle: bool) -> list[Task]:
        """Each task is given once. When nothing is under way (`idle`), no tasks means that the work is over."""

    def receive(self, result: Result) -> None: ...


def _never() -> bool:
    return False


def run_work(
    work: Work,
    pool: Pool,
    display: Display,
    must_stop: Callable[[], bool] = _never,
    must_drain: Callable[[], bool] = _never,
) -> None:
    """Stopping drops the trainings under way. Draining starts no more, and lets those finish."""
    under_way: dict[int, Task] = {}
    while not must_stop():
        if must_drain():
            for key in pool.withdraw():
                del under_way[key]
        else:
            for task in work.new_tasks(idle=not under_way):
                under_way[task.key] = task
                pool.submit(task)
        if not under_way:
            return
        results = pool.wait(remaining=work.most_at_once)
        # Successes go first, so that they are safe before a failure can end the command.
        for result in sorted(results, key=lambda result: result.failure is not None):
            _check_flops(under_way.pop(result.key), result)
            display.note_duration(result.seconds)
            work.receive(result)
        display.update(work, pool.activities())


def _check_flops(task: Task, result: Result) -> None:
    if "flops" in result.metrics and result.metrics["flops"] != task.plan.flops:
        raise RunError(
            f"fvcore counts {result.metrics['flops']:,} FLOPs in the network that was trained, but its plan has "
            f"{task.plan.flops:,}: {task.genotype}"
        )
