"""The command line. Commands import what they need when they run, so that --help and check start quickly."""

import gc
import glob
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from dgprune.cli import graphs, growing, reporting, running, scoring
from dgprune.cli.terminal import Stopped, say
from dgprune.errors import DgpruneError, DgpruneWarning

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141

_commands = click.Group(
    "dgprune",
    [
        reporting.report, running.predict, scoring.score, running.compare, growing.grow,
        graphs.check, graphs.generate, graphs.draw, graphs.simulate,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    help="""Online prediction that does nearly as well as the best pruning of a decision graph.

    MODEL is a .dg file, or a name such as auto, vlmm:16, markov:3, ctw:16, vlmm:40,decay=0.75 or
    fixed-share:rate=0.02. DATA is a table (.csv, .parquet, .xlsx, ...), a text sequence, or - for standard input.
    A STATE is a trained model, from report --save. It can be the MODEL of report, draw and simulate too.
    """,
)  # fmt: skip
commands = click.version_option(package_name="dgprune")(_commands)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit code."""
    try:
        with warnings.catch_warnings(category=DgpruneWarning, action="default"):
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            with commands.make_context("dgprune", list(arguments)) as context:
                commands.invoke(context)
            sys.stdout.flush()
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except Stopped as stopped:
        return stopped.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        say(f"error: cannot write {error.filename or 'the output'}: {error.strerror}")
        return BAD_INPUT
    except (DgpruneError, MemoryError) as error:
        say(f"error: {error if isinstance(error, DgpruneError) else 'out of memory'}")
        return BAD_INPUT
    return 0


def with_wildcards_expanded(arguments: Sequence[str]) -> list[str]:
    """Windows leaves this to the program. A pattern that matches nothing stays, as in a POSIX shell."""
    return [name for argument in arguments for name in sorted(glob.glob(argument)) or [argument]]  # noqa: PTH207


def main() -> NoReturn:
    """The dgprune command."""
    # Collecting numba's objects, tearing them down and starting BLAS threads would take a third of a short command.
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(with_wildcards_expanded(sys.argv[1:]) if os.name == "nt" else sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)
