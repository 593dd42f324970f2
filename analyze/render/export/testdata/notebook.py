"""Executes the example notebook in the current folder, and prints what it drew and found."""

import sys

import nbclient
import nbformat
from traitlets.config import Config

notebook = nbformat.read(sys.argv[1], as_version=4)
notebook.cells.append(nbformat.v4.new_code_cell("print(round(busy.sum()), end='')"))
nbclient.NotebookClient(notebook, config=Config({"KernelManager": {"transport": "ipc"}})).execute()
outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
plots = sum("image/png" in output.get("data", {}) for output in outputs)
print(f"{plots} plots, busy for {outputs[-1].text} ns")
