"""The one search loop, for new runs and resumed ones, on real workers and simulated ones."""

from collections.abc import Callable

from nsganet.cluster.outcome import Outcome, Pool
from nsganet.genome import RunError

from .optimizer import Optimizer

_SUSPICIOUS_STREAK = 10  # failures in a row


def check_flops(outcome: Outcome) -> None:
    if outcome.flops is not None and outcome.flops != outcome.candidate.flops:
        raise RunError(
            f"fvcore counts {outcome.flops:,} FLOPs in the network that was trained, but its plan has "
            f"{outcome.candidate.flops:,}: {outcome.candidate.genotype}"
        )


class SearchLoop:
    """Failures are held back until a later success shows that the candidates were at fault, and not the set-up.

    So when everything fails, the run stops with those candidates unrecorded, and `resume` tries them again.
    """

    def __init__(self, optimizer: Optimizer, pool: Pool, clock: Callable[[], float]) -> None:
        self._optimizer, self._history, self._pool = optimizer, optimizer.history, pool
        self._clock = clock
        self._submitted = self._history.first_unfinished
        self._outstanding = 0
        self._held: list[Outcome] = []
        self._streak = 0
        self._draining = False

    @property
    def is_over(self) -> bool:
        return self._history.finished or (self._draining and not self._outstanding)

    def drain(self) -> None:
        """Start nothing more, and let what is under way finish."""
        self._draining = True
        self._outstanding -= self._pool.withdraw()

    def advance(self) -> None:
        """Hand out what can be trained now, then wait briefly for results and record them."""
        if not self._draining:
            self._submit()
        if not self._outstanding:
            self._judge_held_failures()
            return
        outcomes = self._pool.wait(remaining=self._history.total - len(self._history.results))
        self._outstanding -= len(outcomes)
        for outcome in sorted(outcomes, key=lambda outcome: outcome.failure is not None):
            self._receive(outcome)

    def _submit(self) -> None:
        history = self._history
        # A generation is always bred whole, so a run that is extended later equals one that was longer from the start.
        while True:
            for trial in history.trials[self._submitted : history.total]:
                if trial.result is None:
                    self._pool.submit(trial.candidate)
                    self._outstanding += 1
                self._submitted += 1
            if len(history.trials) >= history.total or not self._optimizer.breed():
                return

    def _receive(self, outcome: Outcome) -> None:
        is_probe = not self._history.is_waiting_for(outcome.candidate.id)
        if outcome.failure is None:
            check_flops(outcome)
            self._streak = 0
            if not is_probe:
                self._record(outcome)
            self._record_held()
        elif is_probe:
            raise RunError(f"every training now fails, even one that worked before. The cause: {outcome.failure}")
        else:
            self._held.append(outcome)
            self._streak += 1

    def _judge_held_failures(self) -> None:
        """Nothing else can run until they are recorded."""
        if not self._held:
            return
        good = next((result for result in reversed(self._history.results) if result.failure is None), None)
        if good is None:
            raise RunError(f"all {len(self._held)} trainings failed. The last cause: {self._held[-1].failure}")
        if self._streak < _SUSPICIOUS_STREAK:
            self._record_held()
        else:
            self._pool.submit(self._history.trials[good.id].candidate)
            self._outstanding += 1

    def _record_held(self) -> None:
        while self._held:
            self._record(self._held.pop(0))

    def _record(self, outcome: Outcome) -> None:
        details = {"seconds": round(outcome.seconds, 3), "worker": outcome.worker, "elapsed": round(self._clock(), 3)}
        self._optimizer.tell(outcome.candidate, outcome.error, outcome.failure, **details)
