"""Splits a random program into a first module and later ones, which reach it through methods.

Calls of some functions become invokes on a *hook*, an object in a global. A later module brings a
subclass for a hook or for `@Node`, and a function that installs one. It is loaded at a chosen call
of `@poll`, between two calls of `@main`, or when a hook first needs it. In the whole program,
which the interpreter runs, `@poll` and `@need` are functions that only install.
"""

from dataclasses import dataclass, field
from random import Random

from random_programs.oracle import _with_positions, parse
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.calls.functions import symbols_named_by
from xdsl_escape.dialects import obj

_PLUMBING = {"main", "random", "one_in", "again", "mix"}


@dataclass
class Split:
    whole: ModuleOp
    """Its entry is `@drive`, which calls `@setup`, `@main`, `@next` and `@main`."""
    modules: list = field(default_factory=list)
    """The first, and then the later ones, each with an `@install.N`."""
    queue: list = field(default_factory=list)
    """The modules that `@next` installs, in turn."""
    due: list = field(default_factory=list)
    """The calls of `@poll`, counted from one, that do what `@next` does."""


def split(text, seed):
    return _Splitter(parse(text), Random(seed)).split()


class _Splitter:
    def __init__(self, module, random):
        self.module, self.random = module, random
        self.result = Split(module)
        self.home = dict.fromkeys(module.ops, 0)
        self.calls_back = random.random() < 0.85
        self.has_prelude = any(isinstance(op, obj.ClassOp) for op in module.ops)
        """A bufferized program has none."""
        self.newest = {}
        """The latest subclass for each hook, and for `@Node`."""
        self.setup, self.lazy, self.count = [], [], 1

    def split(self):
        random = self.random
        functions = [op for op in self.module.ops if isinstance(op, func.FuncOp)]
        own = [op for op in functions if op.sym_name.data not in _PLUMBING or not self.has_prelude]
        # The larger a function is, the more it has to rebuild.
        weights = [sum(1 for _ in op.walk()) for op in own]
        if self.calls_back:
            for function in random.choices(own, weights, k=random.randint(1, 4)):
                place = random.choice([op for op in function.walk() if _may_poll_before(op)])
                Rewriter.insert_op(func.CallOp("poll", [], []), InsertPoint.before(place))
        called = [op for op in own if self._calls_of(op)] or [self._add_an_idle_call(own[0])]
        taking = [op for op in called if obj.ref in op.function_type.inputs] or called
        hooked = random.sample(taking, min(len(taking), random.randint(1, 2)))
        hooked = [self._add_relay(op) if random.random() < 0.3 else op for op in hooked]
        for _ in range(random.choice([1, 2, 2, 3])):
            kind, function = random.random(), random.choice(hooked)
            name = function.sym_name.data
            if kind < 0.25 and self.has_prelude:
                self._add_node_class()
            elif kind < 0.4 and self.calls_back and name not in self.newest and len(hooked) > 1:
                self._move_out(hooked.pop(hooked.index(function)))
            else:
                self._add_override(function)
        if self.calls_back:
            self.result.due = sorted({int(2 ** random.uniform(0, 4)) for _ in self.result.queue})
        self._add(0, f"func.func @setup() {{\n{''.join(self.setup)}func.return\n}}")
        self._add(None, self._host())
        self._make_public_what_is_shared()
        _with_positions(self.module)
        self.result.modules = [self._module(number) for number in range(self.count)]
        return self.result

    def _add(self, number, text):
        for op in list(parse(f"builtin.module {{\n{text}\n}}").ops):
            op.detach()
            self.module.body.block.add_op(op)
            self.home[op] = number

    def _add_an_idle_call(self, caller):
        self._add(0, "func.func private @idle() { func.return }")
        Rewriter.insert_op(func.CallOp("idle", [], []), InsertPoint.at_start(caller.body.blocks[0]))
        return self.module.body.block.last_op

    def _calls_of(self, function):
        calls = (op for op in self.module.walk() if isinstance(op, func.CallOp))
        return [op for op in calls if op.callee.string_value() == function.sym_name.data]

    def _method(self, name, function, before="", call=None):
        """A function that takes a hook and the function's arguments."""
        type = function.function_type
        arguments = _arguments(type)
        call = call or _call(function.sym_name.data, arguments, type)
        parameters = {"%self": obj.ref, **arguments}
        no_inline = self.random.random() < 0.3
        return _forwarder(name, parameters, type.outputs, call, before, no_inline=no_inline)

    def _add_relay(self, function):
        """Sends the calls through a relay, which is lent an array on the strength of its summary.

        Returns the function that the relay calls, which takes the array last.
        """
        type, name, calls = function.function_type, function.sym_name.data, self._calls_of(function)
        wider = type.from_lists([*type.inputs, obj.ref], type.outputs.data)
        own = _arguments(type)
        noted = {**own, "%note": obj.ref}
        before, after = (text.replace("NAME", name) for text in _NOTING)
        to_relay, to_noted = (_call(f"{to}.{name}", noted, wider) for to in ("relay", "noted"))
        self._add(
            0,
            f"obj.global @notes.{name} : index\n"
            + _forwarder(f"lend.{name}", own, type.outputs, to_relay, before, after)
            + _forwarder(f"relay.{name}", noted, type.outputs, to_noted)
            + _forwarder(f"noted.{name}", noted, type.outputs, _call(name, own, type)),
        )
        for call in calls:
            call.callee = SymbolRefAttr(f"lend.{name}")
        return self.module.body.block.last_op

    def _add_hook(self, function, calls, method):
        name = function.sym_name.data
        for call in calls:
            hook = obj.LoadGlobalOp(f"hook.{name}", obj.ref)
            invoke = obj.InvokeOp(
                f"{name}.hooked", [hook.result, *call.operands], call.result_types
            )
            Rewriter.replace_op(call, [hook, invoke], invoke.results)
        self._add(
            0,
            f"""obj.class @Hook.{name} {{ obj.method "{name}.hooked" = @first.{name} }}
            obj.global @hook.{name} : !obj.ref
            {method}""",
        )
        self.setup.append(_installing(f"Hook.{name}", f"hook.{name}"))
        self.newest[name] = f"Hook.{name}"

    def _add_module(self, base, members, body, install):
        number, self.count = self.count, self.count + 1
        self._add(
            number,
            f"""obj.class @Plugin.{number} extends @{base} {{ {members} }}
            obj.global @kept.{number} : !obj.ref
            obj.global @calls.{number} : i8
            {body}
            func.func @install.{number}() {{ {install} func.return }}""",
        )
        return number

    def _add_override(self, function):
        name, number, random = function.sym_name.data, self.count, self.random
        if name not in self.newest:
            calls = self._calls_of(function)
            calls = [call for call in calls if random.random() < 0.8] or calls
            self._add_hook(function, calls, self._method(f"first.{name}", function))
        references = [f"%a{i}" for i, t in enumerate(function.function_type.inputs) if t == obj.ref]
        before = ""
        if references and random.random() < 0.6:
            before += _keeping(number, references)
        if name.startswith("noted.") and random.random() < 0.5:
            before += _SCRIBBLING.replace("NOTE", references[-1])
        if self.calls_back and random.random() < 0.25:
            before += "func.call @poll() : () -> ()\n"
        if random.random() < 0.15:
            before += _THROWING.replace("NUMBER", str(number))
        members, body = f'obj.method "{name}.hooked" = @own.{number}', ""
        if random.random() < 0.12:
            members = ""
        else:
            body = self._method(f"own.{number}", function, before)
        install = _installing(f"Plugin.{number}", f"hook.{name}")
        self.result.queue.append(self._add_module(self.newest[name], members, body, install))
        self.newest[name] = f"Plugin.{number}"

    def _move_out(self, function):
        """Has the function loaded by its first call, as a JVM would."""
        name, number, type = function.sym_name.data, self.count, function.function_type
        arguments = "".join(f", %a{position}" for position in range(len(type.inputs)))
        signature = type.from_lists([obj.ref, *type.inputs], type.outputs.data)
        before = f"""%number = arith.constant {number} : i64
            func.call @need(%number) : (i64) -> ()
            %hook = obj.load_global @hook.{name} : !obj.ref"""
        again = f'obj.invoke "{name}.hooked"(%hook{arguments}) : {signature}'
        stub = self._method(f"first.{name}", function, before, again)
        self._add_hook(function, self._calls_of(function), stub)
        self._add_module(
            f"Hook.{name}",
            f'obj.method "{name}.hooked" = @own.{number}',
            self._method(f"own.{number}", function),
            _installing(f"Plugin.{number}", f"hook.{name}"),
        )
        self.lazy.append(number)
        users = (op for op in self.module.walk() if name in symbols_named_by(op))
        if not any(isinstance(op, obj.MethodOp) for op in users):
            self.home[function] = number

    def _add_node_class(self):
        number, members, body = self.count, "obj.field @extra : !obj.ref\n", ""
        if self.random.random() < 0.7:
            members += f'obj.method "link" = @own.{number}\nobj.method "poke" = @poke.{number}'
            body = f"""
            func.func private @own.{number}(%self: !obj.ref, %other: !obj.ref) -> !obj.ref {{
              obj.store %other, %self[@Plugin.{number}::@extra] : !obj.ref
              func.return %self : !obj.ref
            }}
            func.func private @poke.{number}(%self: !obj.ref, %x: i64) -> i64 {{
              {_keeping(number, ["%self"])}
              func.return %x : i64
            }}"""
        install = _installing(f"Plugin.{number}", "node")
        install += f"""%box = obj.alloc @Box
            obj.store %box, %new.node[@Plugin.{number}::@extra] : !obj.ref
            obj.store_global %new.node, @anything : !obj.ref\n"""
        base = self.newest.get("@Node", "Node")
        self.result.queue.append(self._add_module(base, members, body, install))
        self.newest["@Node"] = f"Plugin.{number}"

    def _host(self):
        """What Python does for the split program."""

        def when(value, number, then):
            return f"""%c{number} = arith.constant {number} : i64
                %is{number} = arith.cmpi eq, {value}, %c{number} : i64
                scf.if %is{number} {{ func.call @{then}() : () -> () }}\n"""

        def counting(name):
            return f"""%old = obj.load_global @{name} : i64
                %one = arith.constant 1 : i64
                %count = arith.addi %old, %one : i64
                obj.store_global %count, @{name} : i64\n"""

        queue = enumerate(self.result.queue, 1)
        return f"""obj.global @polls : i64
            obj.global @turns : i64
            func.func @next() {{
              {counting("turns")} {"".join(when("%count", n, f"install.{m}") for n, m in queue)}
              func.return
            }}
            func.func @poll() {{
              {counting("polls")} {"".join(when("%count", n, "next") for n in self.result.due)}
              func.return
            }}
            func.func @need(%number: i64) {{
              {"".join(when("%number", n, f"install.{n}") for n in self.lazy)}
              func.return
            }}
            func.func @drive(%seed: i64) -> (i64, i64) {{
              func.call @setup() : () -> ()
              %first = func.call @main(%seed) : (i64) -> i64
              func.call @next() : () -> ()
              %second = func.call @main(%first) : (i64) -> i64
              func.return %first, %second : i64, i64
            }}"""

    def _make_public_what_is_shared(self):
        functions = {op.sym_name.data: op for op in self.home if isinstance(op, func.FuncOp)}
        for symbol, number in self.home.items():
            for name in (name for op in symbol.walk() for name in symbols_named_by(op)):
                if name in functions and self.home[functions[name]] != number:
                    functions[name].sym_visibility = None

    def _module(self, number):
        module = ModuleOp([op.clone() for op, home in self.home.items() if home == number])
        module.attributes.update(self.module.attributes)
        if number == 0 and self.calls_back:
            declared = parse("func.func private @poll()\nfunc.func private @need(i64)")
            module.body.block.add_ops(op.clone() for op in declared.ops)
        # Each module has the same private name.
        for op in module.walk():
            if isinstance(op, func.FuncOp) and op.sym_name.data == f"own.{number}":
                op.sym_name = StringAttr("own")
            elif isinstance(op, obj.MethodOp) and op.callee.string_value() == f"own.{number}":
                op.callee = SymbolRefAttr("own")
        return module


def _arguments(type):
    return {f"%a{position}": input for position, input in enumerate(type.inputs)}


def _call(callee, arguments, type):
    return f"func.call @{callee}({', '.join(arguments)}) : {type}"


def _forwarder(name, parameters, outputs, call, before="", after="", no_inline=True):
    """A private function that returns what the call gives."""
    listed = ", ".join(f"{parameter}: {type}" for parameter, type in parameters.items())
    results = ", ".join(f"%r{position}" for position in range(len(outputs)))
    types = ", ".join(map(str, outputs))
    return f"""func.func private @{name}({listed}) -> ({types})
        {"attributes {no_inline}" if no_inline else ""} {{
      {before}
      {f"{results} = " if results else ""}{call}
      {after}
      func.return {f"{results} : {types}" if results else ""}
    }}"""


def _may_poll_before(op):
    return isinstance(obj.ThrowOp.destination(op), func.FuncOp | obj.CatchOp)


def _installing(class_name, global_name):
    return f"""%new.{global_name} = obj.alloc @{class_name}
        obj.store_global %new.{global_name}, @{global_name} : !obj.ref\n"""


def _keeping(number, references):
    return f"""%older = obj.load_global @kept.{number} : !obj.ref
        %entry = obj.materialize_array [%older, {", ".join(references)}] : !obj.ref
        obj.store_global %entry, @kept.{number} : !obj.ref\n"""


_NOTING = (
    """%count = obj.load_global @notes.NAME : index
    %size = arith.constant 3 : index
    %note = obj.alloc_array %size : index
    %place = arith.remui %count, %size : index
    obj.store_element %size, %note[%place] : index
    %front = arith.constant 0 : index
    obj.store_element %count, %note[%front] : index
    """,
    """%first = obj.load_element %note[%front] : index
    %step = arith.constant 7 : index
    %next = arith.addi %first, %step : index
    obj.store_global %next, @notes.NAME : index
    """,
)

_SCRIBBLING = """%front = arith.constant 0 : index
    %scribble = arith.constant 100 : index
    obj.store_element %scribble, NOTE[%front] : index
"""

_THROWING = """%calls = obj.load_global @calls.NUMBER : i8
    %step = arith.constant 51 : i8
    %more = arith.addi %calls, %step : i8
    obj.store_global %more, @calls.NUMBER : i8
    %fails = arith.cmpi ult, %more, %step : i8
    scf.if %fails {
      obj.scope {
        %exception = obj.alloc @Plugin.NUMBER
        obj.throw %exception
      }
    }
"""
