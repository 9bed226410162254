"""Runs the manual. Blocks marked bash install things or need outside data or machines; every other kind is checked."""

import doctest
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dgprune
from dgprune import cli

from helpers import EXAMPLES, PENALTY, PROJECT

PAGES = [PROJECT / "README.md", EXAMPLES / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))


def shell(script):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], env=os.environ | path, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


@every_page
def test_every_example_runs_and_prints_what_the_page_shows(page, folder):
    shutil.copytree(EXAMPLES, "examples")
    names, printed = {"dgprune": dgprune}, ""
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if kind == "sh" or (kind == "bash" and "&& dgprune" in block):
            printed = shell(block if kind == "sh" else block.rpartition("&& ")[2])
        elif kind == "text":
            assert block in printed
        elif kind == "dg":
            assert dgprune.parse(block).distances
        elif kind == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(examples, clear_globs=False).failed
            names = examples.globs
        else:
            assert kind in ("bash", "")


@every_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]


def described_in(page):
    """The code in the first cell of each table row that says something about it, and in each paragraph's opening."""
    text = re.sub(r"^```.*?^```", "", (PROJECT / "docs" / page).read_text(), flags=re.MULTILINE | re.DOTALL)
    text = text.replace(r"\|", "/")  # a bar within a cell
    openings = re.findall(r"^\| ([^|\n]*) \| [^|\n]{10}", text, re.MULTILINE) + re.findall(r"\n\n(`[^`]*`) \w", text)
    return {re.match(r"[\w.-]*", code)[0] for opening in openings for code in re.findall(r"`([^`]+)`", opening)}


def test_every_option_has_its_own_entry_in_the_page_on_commands():
    options = {option.opts[-1] for command in cli.commands.commands.values() for option in command.params}
    assert {option for option in options if option.startswith("--")} - described_in("commands.md") == set()


def test_every_public_name_has_its_own_entry_in_the_page_on_python():
    assert set(dgprune.__all__) - described_in("python.md") == set()


@pytest.mark.parametrize("name", [name for name in dgprune.__all__ if not name.endswith("Error")])
def test_a_public_docstring_describes_each_parameter_and_has_an_example(name):
    public = getattr(dgprune, name)
    docstring = inspect.getdoc(public)
    assert re.findall(r"^    \**(\w+): \S", docstring, re.MULTILINE) == list(inspect.signature(public).parameters)
    assert doctest.DocTestParser().get_examples(docstring)


def test_the_parity_dag_beats_every_context_tree_with_as_many_nodes():
    dag = dgprune.load(EXAMPLES / "parity.dg")
    ys = dgprune.simulate(dag, 5000, seed=0)
    trees, leaves = dgprune.evaluate("vlmm:8", ys), (len(dag.nodes) + 1) // 2
    # For any penalty, this is below the loss of every tree with at most that many leaves.
    floors = [
        (best := trees.pruning(PENALTY * scale)).loss + PENALTY * scale * (best.terminal_edges - leaves)
        for scale in (1, 4, 16)
    ]
    assert dgprune.evaluate(dag, ys).loss < 0.6 * max(floors)


def test_the_scripts_reach_the_right_conclusions():
    assert re.findall(r"(\w) help\? (\w+)", shell(f"python {EXAMPLES / 'spikes.py'}")) == [("B", "yes"), ("C", "no")]
    learned, guessed = map(float, re.findall(r"([\d.]+)%", shell(f"python {EXAMPLES / 'text_categories.py'}")))
    assert learned < guessed / 3
