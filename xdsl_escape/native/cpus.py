# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""What LLVM's own tuning leaves out for some CPUs. A CPU is LLVM's name for it, or `native`."""

from llvmlite import binding


def name_of(cpu: str) -> str:
    return binding.get_host_cpu_name() if cpu == "native" else cpu


def features_of(cpu: str) -> str:
    features = [binding.get_host_cpu_features().flatten() if cpu == "native" else ""]
    if name_of(cpu).startswith("znver"):
        # A sum by `lea` takes twice as long from `rbp` or `r13`, and LLVM then swaps its operands.
        features.append("+slow-3ops-lea")
    return ",".join(filter(None, features))


def pads_jumps(cpu: str) -> bool:
    """On these, a loop takes up to twice as long if a jump in it touches a 32-byte boundary."""
    return name_of(cpu) in ("skylake", "skylake-avx512", "cascadelake")
