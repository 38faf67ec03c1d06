"""A pool that does its tasks in the test's own process, for tests that aren't about Ray."""

from nsganet.workers.task import Result, TaskError


class InProcessPool:
    """Stands in for `open_pool`."""

    size = 1

    def __init__(self, job, settings, display):
        self._evaluator, self._queue = job.start(use_gpu=False), []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def activities(self):
        return []

    def submit(self, task):
        self._queue.append(task)

    def withdraw(self):
        keys, self._queue = [task.key for task in self._queue], []
        return keys

    def wait(self, remaining):
        task = self._queue.pop(0)
        try:
            return [self._evaluator(task, lambda done: None)]
        except TaskError as error:
            return [Result(task.key, failure=str(error))]
