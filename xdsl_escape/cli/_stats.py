"""Reports a run's counters."""

import json
import sys
from dataclasses import asdict

from xdsl_escape.cli._output import write_report
from xdsl_escape.support.outcome import Counters


def print_stats(counters: Counters) -> None:
    for name, count in asdict(counters).items():
        print(f"{name}: {count}", file=sys.stderr)


def write_stats(counters: Counters, path: str) -> None:
    write_report(path, json.dumps(asdict(counters), indent=2) + "\n")
