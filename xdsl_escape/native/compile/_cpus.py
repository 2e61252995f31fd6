# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Describes a CPU to LLVM, given LLVM's name for it or `native`."""

from llvmlite import binding


def name_of(cpu: str) -> str:
    return binding.get_host_cpu_name() if cpu == "native" else cpu


def features_of(cpu: str) -> str:
    return binding.get_host_cpu_features().flatten() if cpu == "native" else ""


def pads_jumps(cpu: str) -> bool:
    """Returns whether a jump that touches a 32-byte boundary is slow there, by Intel's erratum."""
    return name_of(cpu) in ("skylake", "skylake-avx512", "cascadelake")
