"""The top level of a file: its classes, functions and globals, with their types."""

import ast

from . import exceptions
from .model import (
    NONE,
    SCALARS,
    Class,
    Declaration,
    Field,
    Function,
    Global,
    List,
    Type,
    is_subtype,
    literal_type,
)
from .source import Rejected, global_names, is_filler, unsupported

_IMPORTED = {"math", "locked", "noinline"}
# The compiler gives these their meaning, so a program may not rebind them.
BUILT_IN = {*SCALARS, "abs", "len", "list", "max", "min", "range", "super", *_IMPORTED}


def check_not_built_in(node: ast.AST, name: str) -> None:
    if name in BUILT_IN:
        raise Rejected(node, f"`{name}` is built in and cannot be redefined")


class Declarations:
    def __init__(self, tree: ast.Module):
        self.first_exception = exceptions.first_use(tree)
        built_in = {} if self.first_exception is None else exceptions.built_in_classes()
        self.names: dict[str, Declaration] = {**built_in}
        self.classes: list[Class] = [*built_in.values()]
        self.functions: list[Function] = []  # Methods too.
        self._rebound = global_names(tree)
        # Classes first, since an annotation may name one that comes later.
        for statement in tree.body:
            if isinstance(statement, ast.ClassDef):
                self._declare(statement, self._empty_class(statement))
        for statement in tree.body:
            self._read(statement)

    def type_of(self, annotation: ast.expr) -> Type:
        match annotation:
            case ast.Constant(None):
                return NONE
            case ast.Name(name) if name in SCALARS:
                return SCALARS[name]
            case ast.Name(name) | ast.Constant(str(name)) if isinstance(
                found := self.names.get(name), Class
            ):
                return found
            case ast.Subscript(ast.Name("list"), element):
                return List(self.type_of(element))
            case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
                if is_subtype(NONE, type := self.type_of(inner)):
                    return type
        raise Rejected(annotation, f"the type `{ast.unparse(annotation)}` is outside the subset")

    def _read(self, statement: ast.stmt) -> None:
        match statement:
            case ast.ClassDef(name):
                self._read_members(statement, next(c for c in self.classes if c.name == name))
            case ast.FunctionDef():
                self._declare(statement, self._function(statement, None))
            case ast.AnnAssign(ast.Name(name), annotation, value) if value is not None:
                self._declare(statement, self._global(name, annotation, value))
            case ast.Assign([ast.Name(name)], value):
                self._declare(statement, self._global(name, None, value))
            case ast.Import([ast.alias("math", None)]) | ast.ImportFrom("__future__"):
                pass
            case ast.ImportFrom("support", names) if all(
                each.name in ("locked", "noinline") and each.asname is None for each in names
            ):
                pass
            case ast.If(test, _, []) if ast.unparse(test) == "__name__ == '__main__'":
                pass
            case _ if not is_filler(statement):
                raise unsupported(statement)

    def _declare(self, node: ast.stmt, declaration: Declaration) -> None:
        check_not_built_in(node, declaration.name)
        if self.names.setdefault(declaration.name, declaration) is not declaration:
            raise Rejected(node, f"`{declaration.name}` is defined twice")

    def _global(self, name: str, annotation: ast.expr | None, value: ast.expr) -> Global:
        try:
            initial = ast.literal_eval(value)
        except (ValueError, TypeError):
            raise Rejected(value, "a global must start as a literal") from None
        given = literal_type(value, initial)
        type = given if annotation is None else self.type_of(annotation)
        if not is_subtype(given, type):
            raise Rejected(value, f"expected {type}, not {given}")
        return Global(name, type, initial, is_constant=name not in self._rebound)

    def _empty_class(self, node: ast.ClassDef) -> Class:
        if node.decorator_list or node.keywords:
            raise Rejected(node, "a class takes no decorator or keyword")
        match node.bases:
            case []:
                base = None
            case [ast.Name(name)] if isinstance(found := self.names.get(name), Class):
                base = found
            case _:
                raise Rejected(node, "a class may have one base, which is defined above it")
        self.classes.append(Class(node.name, base))
        return self.classes[-1]

    def _read_members(self, node: ast.ClassDef, cls: Class) -> None:
        if cls.base is not None:
            cls.fields |= cls.base.fields
            cls.methods |= cls.base.methods
        for member in node.body:
            match member:
                case ast.AnnAssign(ast.Name(name), annotation, None):
                    _check_member(member, name, taken=name in cls.fields or name in cls.methods)
                    cls.fields[name] = Field(cls, name, self.type_of(annotation))
                case ast.FunctionDef(name):
                    old = cls.methods.get(name)
                    is_repeated = old is not None and old.owner is cls
                    _check_member(member, name, taken=is_repeated or name in cls.fields)
                    cls.methods[name] = self._function(member, cls)
                    if old is not None and name != "__init__":
                        _check_override(cls.methods[name], old)
                case _ if not is_filler(member):
                    raise unsupported(member)

    def _function(self, node: ast.FunctionDef, owner: Class | None) -> Function:
        given = node.args
        if given.posonlyargs or given.kwonlyargs or given.vararg or given.kwarg or given.defaults:
            raise Rejected(node, "parameters must be plain ones, without defaults")
        for decorator in node.decorator_list:
            if ast.unparse(decorator) != "noinline":
                raise Rejected(decorator, "the only decorator is `noinline`")
        for inner in ast.walk(node):
            # It makes the function a generator even where it cannot be reached.
            if isinstance(inner, ast.Yield | ast.YieldFrom):
                raise unsupported(inner)
        if owner is not None and not given.args:
            raise Rejected(node, "a method needs `self`")
        parameters: dict[str, Type] = {}
        for parameter in given.args:
            check_not_built_in(parameter, parameter.arg)
            if owner is not None and not parameters:
                parameters[parameter.arg] = owner
            elif parameter.annotation is None:
                raise Rejected(parameter, f"`{parameter.arg}` needs a type")
            else:
                parameters[parameter.arg] = self.type_of(parameter.annotation)
        if node.returns is None:
            raise Rejected(node, f"`{node.name}` needs a return type")
        result = self.type_of(node.returns)
        if node.name == "__init__" and result != NONE:
            raise Rejected(node, "`__init__` must return None")
        self.functions.append(Function(node, owner, parameters, result, bool(node.decorator_list)))
        return self.functions[-1]


def _check_member(node: ast.stmt, name: str, *, taken: bool) -> None:
    if taken:
        raise Rejected(node, f"`{name}` is defined twice")
    # Python calls such methods behind the scenes, and renames such fields.
    if name.startswith("__") and name != "__init__":
        raise Rejected(node, "only `__init__` may start with two underscores")


def _check_override(new: Function, old: Function) -> None:
    _, *new_parameters = new.parameters.values()
    _, *old_parameters = old.parameters.values()
    if new_parameters != old_parameters or new.result != old.result:
        raise Rejected(new.node, f"`{new.name}` must have the types of `{old.name}`")
