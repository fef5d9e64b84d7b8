"""What an engine may use of the machine, from `V3_MEMORY` and `V3_THREADS`. Standard library only."""

import ctypes
import os
import re
import sys
from collections.abc import Mapping
from typing import NamedTuple

from v3_plugin.amounts import read_amount
from v3_plugin.errors import SettingsError

MOST_THREADS = 1024


class Limits(NamedTuple):
    memory: int
    """Bytes, for frames, analysis and shared memory."""
    threads: int | None
    """None leaves every core that the process may use."""


def read_limits(environment: Mapping[str, str]) -> Limits:
    threads = environment.get("V3_THREADS", "").strip()
    if threads and not (re.fullmatch(r"[0-9]{1,4}", threads) and 1 <= int(threads) <= MOST_THREADS):
        raise SettingsError(f"V3_THREADS is {threads!r}; give a whole number from 1 to {MOST_THREADS}.")
    # The host needs most of the machine for its own cache.
    budget = read_amount(environment, "V3_MEMORY") or _physical_memory() // 4
    return Limits(budget, int(threads) if threads else None)


def _physical_memory() -> int:
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its size, then the total.
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[1]
    else:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
