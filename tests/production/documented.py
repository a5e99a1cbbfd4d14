"""Runs the shell examples of the docs as they are written."""

import shlex
import subprocess
import sys

from benchmarks.installation import MANAGE
from tests.test_docs import examples


def run_example(installation, page, holding):
    [script] = [e for e in examples(page, "sh") if holding in e and "docker" not in e]
    command = f'symfonic-levers() {{ {shlex.join([sys.executable, str(MANAGE)])} "$@"; }}\n'
    return subprocess.run(
        ["bash", "-ec", command + script],
        cwd=installation.folder,
        env=installation.environment,
        capture_output=True,
        text=True,
    )
