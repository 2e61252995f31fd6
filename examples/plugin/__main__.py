"""A loop whose event costs nothing, until a plug-in arrives in mid-loop that keeps one.

Run it with `python examples/plugin`.
"""

from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, scf
from xdsl.parser import Parser

from xdsl_escape import api
from xdsl_escape.dialects import obj


def read(name: str) -> builtin.ModuleOp:
    context = Context()
    for dialect in (arith.Arith, builtin.Builtin, func.Func, obj.Obj, scf.Scf):
        context.load_dialect(dialect)
    return Parser(context, (Path(__file__).parent / name).read_text(), name).parse_module()


def main() -> None:
    def poll(trip: int) -> None:
        print(f"trip {trip}: {program.counters()['heap_allocations']} objects so far")
        if trip == 2000:
            for recompiled in program.load(read("recorder.mlir")):
                print(f"  recompiled {recompiled}")
            program["install"]()

    with api.jit(read("host.mlir"), externals={"poll": poll}, count=True, loadable=True) as program:
        program["start"]()
        print(f"@run assumes that {program.assumptions()['run'][0]}")
        print(f"the sum is {program['run'](4000, 1000)}")
        print(f"frames that left their code: {program.deoptimisations()}")
        print(f"the plug-in has kept the event of trip {program['first_heard']()}")


if __name__ == "__main__":
    main()
