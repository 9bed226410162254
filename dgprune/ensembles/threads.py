"""Running an ensemble's members side by side. Within a block none reads what another writes, so no bit changes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
lazy from concurrent.futures import ThreadPoolExecutor

Job = Callable[[], None]
# Begins some jobs, and returns a job that waits for them all.
Starter = Callable[[Sequence[Job]], Job]

_FEWEST_ROUNDS = 3000  # that take longer than starting the threads


def in_turn(jobs: Sequence[Job]) -> Job:
    """Runs them now, on this thread."""
    for job in jobs:
        job()
    return lambda: None


@contextmanager
def starter_for(rounds: int) -> Iterator[Starter]:
    """A way to run the members on so many rounds. No job outlives it."""
    cores = os.process_cpu_count() or 1
    if cores == 1 or rounds < _FEWEST_ROUNDS:
        yield in_turn
        return
    with ThreadPoolExecutor(cores) as pool:

        def start(jobs: Sequence[Job]) -> Job:
            futures = [pool.submit(job) for job in jobs]

            def wait() -> None:
                for future in futures:
                    future.result()

            return wait

        yield start
