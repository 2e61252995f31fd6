# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""What LLVM's own tuning leaves out for some CPUs. A CPU is LLVM's name for it, or `native`."""

from llvmlite import binding


def name_of(cpu: str) -> str:
    return binding.get_host_cpu_name() if cpu == "native" else cpu


def features_of(cpu: str) -> str:
    detected = [binding.get_host_cpu_features().flatten()] if cpu == "native" else []
    return ",".join([*detected, *tuning_of(cpu)])


def tuning_of(cpu: str) -> list[str]:
    """On Zen, a sum by `lea` takes twice as long with `rbp` or `r13` as its first operand."""
    return ["+slow-3ops-lea"] if name_of(cpu).startswith("znver") else []


def pads_jumps(cpu: str) -> bool:
    """Returns whether a jump that touches a 32-byte boundary is slow there, by Intel's erratum."""
    return name_of(cpu) in ("skylake", "skylake-avx512", "cascadelake")
