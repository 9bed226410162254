"""Text categorisation with a specialist for each word and label, awake when its word is in the document.

The documents are docstrings from Python's standard library. Is this one from asyncio, or from email?
"""

import ast
import random
import re
import sysconfig
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import dgprune


def docstrings(package):
    for file in sorted(Path(sysconfig.get_path("stdlib"), package).glob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and ast.get_docstring(node):
                yield sorted(set(re.findall("[a-z]+", ast.get_docstring(node).lower())))


documents = [(words, label) for label, package in enumerate(["email", "asyncio"]) for words in docstrings(package)]
random.Random(0).shuffle(documents)

# Specialist 2w says 0 and specialist 2w + 1 says 1. Cells that are not stored are asleep.
numbers = {}
awake = [
    [2 * numbers.setdefault(word, len(numbers)) + label for word in words for label in (0, 1)] for words, _ in documents
]
columns = np.concatenate(awake).astype(int)
advice = csr_array((columns % 2, columns, np.cumsum([0, *map(len, awake)])))

labels = np.array([label for _, label in documents])
report = dgprune.evaluate("sabs:eta=2", labels, advice)
print(f"{len(documents)} documents, {advice.shape[1]} specialists, {len(columns) / len(documents):.0f} awake at a time")
print(f"online error rate {np.mean((report.p > 0.5) != labels):.1%}")
print(f"always guessing one label: {min(labels.mean(), 1 - labels.mean()):.1%}")
