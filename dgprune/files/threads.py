"""Reading and formatting on other threads, while the kernels run on this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from dgprune.errors import DgpruneError

_AHEAD = 2


def ahead[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like map, with the next few results in the making on other threads."""
    with ThreadPoolExecutor(_AHEAD) as pool:
        pending: deque[Future[Result]] = deque()
        rest = iter(items)
        while True:
            try:
                pending.append(pool.submit(work, next(rest)))
            except StopIteration:
                break
            except DgpruneError:
                yield from (future.result() for future in pending)
                raise
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
