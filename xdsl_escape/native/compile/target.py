# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""The machine that a build is for."""

from dataclasses import dataclass

from llvmlite import binding, ir

from xdsl_escape.native.child import contents, redirected, shared_file
from xdsl_escape.native.compile import _cpus as cpus
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.layout import WORD_BYTES

_BASELINE_CPUS = {"x86_64": "x86-64", "aarch64": "generic", "riscv64": "generic-rv64"}
"""The architectures whose Linux the runtime is written for, with a CPU that every one is."""

_SYSTEMS = ("linux", "windows", "darwin", "macos", "freebsd", "netbsd", "openbsd", "none", "wasi")


@dataclass(frozen=True)
class Target:
    triple: str

    @staticmethod
    def named(triple: str | None) -> "Target":
        """Returns the target, or the host for `None`. Its pointers must fit our layout."""
        binding.initialize_all_targets()
        binding.initialize_all_asmprinters()
        binding.initialize_native_asmparser()
        if triple is None:
            triple = binding.get_process_triple()
        parts = triple.split("-")
        # Debian leaves the vendor out, and LLVM would take the system for it.
        if len(parts) > 1 and parts[1].startswith(_SYSTEMS):
            parts.insert(1, "unknown")
        target = Target("-".join(parts))
        try:
            known = binding.Target.from_triple(target.triple)
        except RuntimeError:
            raise UserError(
                f"unknown target {triple!r}: give a triple such as aarch64-linux-gnu"
            ) from None
        bits = 8 * ir.PointerType().get_abi_size(known.create_target_machine().target_data)
        if bits != 8 * WORD_BYTES:
            raise UserError(f"cannot build for {triple}: its pointers have {bits} bits, not 64")
        return target

    @property
    def architecture(self) -> str:
        return binding.get_triple_parts(self.triple).Arch

    @property
    def is_host(self) -> bool:
        ours = binding.get_triple_parts(binding.get_process_triple())
        theirs = binding.get_triple_parts(self.triple)
        return (ours.Arch, ours.OS) == (theirs.Arch, theirs.OS)

    @property
    def has_runtime(self) -> bool:
        """Whether the target's libc has the structures and constants that the runtime assumes."""
        parts = binding.get_triple_parts(self.triple)
        return (
            parts.Arch in _BASELINE_CPUS
            and parts.OS == "linux"
            and parts.Env in ("gnu", "musl", "unknown")
        )

    def machine(self, cpu: str | None) -> binding.TargetMachine:
        """Returns a code generator. Call this in a child, since LLVM may abort over the CPU."""
        features = abi = ""
        if cpu == "native" and not self.is_host:
            raise UserError(f"--cpu native is this machine's, which is not {self.triple}")
        if cpu is not None:
            cpu, features = cpus.name_of(cpu), cpus.features_of(cpu)
        if self.architecture == "riscv64":
            # RV64GC with floats in registers, as its distributions have it.
            features, abi = features or "+m,+a,+f,+d,+c,+zcd", "lp64d"
        with shared_file() as complaints:
            with redirected(2, complaints):
                machine = binding.Target.from_triple(self.triple).create_target_machine(
                    cpu=_BASELINE_CPUS.get(self.architecture, "") if cpu is None else cpu,
                    features=features,
                    opt=3,
                    reloc="pic",
                    codemodel="small",
                    abiname=abi,
                )
            # LLVM only warns, and goes on with another CPU.
            if cpu is not None and contents(complaints):
                raise UserError(f"LLVM knows no CPU {cpu!r} for {self.triple}")
        return machine
