"""Final trainings as work for a pool. They go an epoch at a time, so the driver holds every checkpoint."""

from dataclasses import replace

from nsganet.driver.storage.model_folder import ModelFolder
from nsganet.genome import Genotype
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.task import Checkpoint, Result, Task, Weights


class TrainingWork:
    def __init__(self, job: TrainingJob, genotypes: list[Genotype], folders: list[ModelFolder]) -> None:
        self.failures: list[str] = []
        self._folders, self._epochs = folders, job.recipe.epochs
        self._unfinished = {
            key: replace(job.task(key, genotype), stepwise=True, start=folder.start())
            for key, (genotype, folder) in enumerate(zip(genotypes, folders, strict=True))
            if not folder.is_finished
        }
        self._ready = list(self._unfinished.values())

    @property
    def total(self) -> int:
        return len(self._folders) * self._epochs

    @property
    def done(self) -> int:
        return self.total - sum(self._epochs - _epochs_done(task) for task in self._unfinished.values())

    @property
    def most_at_once(self) -> int:
        return len(self._unfinished)

    def summary(self) -> str:
        states = (
            f"{self._folders[key].path}: epoch {_epochs_done(task) + 1}/{self._epochs}"
            for key, task in self._unfinished.items()
        )
        return ", ".join(states) or "trained"

    def table(self, most_rows: int) -> str:
        return ""

    def new_tasks(self, idle: bool) -> list[Task]:
        tasks, self._ready = self._ready, []
        return tasks

    def receive(self, result: Result) -> None:
        folder = self._folders[result.key]
        match result.artifact:
            case Checkpoint() as checkpoint:
                folder.save_checkpoint(checkpoint)
                self._unfinished[result.key] = replace(self._unfinished[result.key], start=checkpoint)
                self._ready.append(self._unfinished[result.key])
            case Weights() as weights:
                folder.finish(weights, result.metrics["error"])
                del self._unfinished[result.key]
            case None:
                self.failures.append(f"training {folder.path} failed: {result.failure}")
                del self._unfinished[result.key]


def _epochs_done(task: Task) -> int:
    return task.start.epochs_done if task.start else 0
