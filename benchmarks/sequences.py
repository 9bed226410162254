"""Context trees against PyPI vlmc, auto against its yardsticks, and growth with the data."""

import sys
from functools import partial

import numpy as np
import vlmc

import dgprune

from timing import bits_of, data_folder, peak_megabytes, seconds, show


def with_prunings(model, y):
    report = dgprune.evaluate(model, y)
    return report.best, getattr(report, "compact", None)


def peer(depth, symbols, y):
    return vlmc.VLMC(symbols, max_depth=depth, method="bct").fit([y])


data = data_folder()
book = data / "calgary" / "book1"
y = bits_of(book, 10**6)
listed = y.tolist()
with_prunings("auto", y[:100]), with_prunings("vlmm:2", y[:100])

show(
    "vlmm:16 predictions",
    *seconds(partial(dgprune.evaluate, "vlmm:16", y), partial(peer, 16, 2, listed), repeats=9),
    "vlmc",
)
for model in ("vlmm:8", "vlmm:16", "vlmm:24", "vlmm:48", "ctw:16", "ctw:48"):
    depth = int(model.split(":")[1])
    show(f"{model} with prunings", *seconds(partial(with_prunings, model, y), partial(peer, depth, 2, listed)), "vlmc")
for name, symbols, depth in (("sars_cov_2", 4, 10), ("power01", 2, 16), ("sp500", 7, 10), ("pewee", 3, 10)):
    digits = np.array(list("".join((data / "sequences" / f"{name}.txt").read_text().split())), int)
    jobs = partial(with_prunings, f"vlmm:{depth}", digits), partial(peer, depth, symbols, digits.tolist())
    show(f"vlmm:{depth} with prunings on {name}", *seconds(*jobs), "vlmc")
    show(
        f"auto on {name}",
        *seconds(partial(with_prunings, "auto", digits), partial(dgprune.evaluate, "vlmm:16", digits)),
        "vlmm:16",
    )

show("auto on bits", *seconds(partial(with_prunings, "auto", y), partial(dgprune.evaluate, "vlmm:16", y)), "vlmm:16")
text = book.read_bytes()[:125_000]
show(
    "auto on bytes",
    *seconds(partial(with_prunings, "auto", text), partial(dgprune.evaluate, "bytes:48", text), repeats=3),
    "bytes:48",
)

load = f"import numpy as np; y = np.unpackbits(np.fromfile({str(book)!r}, np.uint8))[:{{}}];"
ours = load + "import dgprune; r = dgprune.evaluate('vlmm:{}', y); r.best, r.compact"
theirs = load + "import vlmc; vlmc.VLMC(2, max_depth={}, method='bct').fit([y.tolist()])"
memory = [peak_megabytes(sys.executable, "-c", code.format(10**6, 48)) for code in (ours, theirs)]
print(f"peak memory at depth 48: {memory[0]:.0f} MB; vlmc {memory[1]:.0f} MB")
for depth in (16, 48):
    sizes = (600_000, 6_000_000)
    small, large = seconds(*(partial(with_prunings, f"vlmm:{depth}", bits_of(book, size)) for size in sizes), repeats=3)
    less, more = (peak_megabytes(sys.executable, "-c", ours.format(size, depth)) for size in sizes)
    print(f"ten times the data at depth {depth}: {large / small:.1f}x the time, {more / less:.1f}x the memory")
