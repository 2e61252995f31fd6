"""Reads a class file (chapter 4 of the JVM specification). Code is decoded only when asked for."""

from collections.abc import Callable
from functools import partial

from ..descriptors import signature
from ..errors import Rejected, printable
from ..instructions import Code
from ..model import Access, Class, Field, Method, Number
from .bytecode import decode
from .pool import Pool, Reader


def read_class(
    data: bytes,
    file: str,
    load: Callable[[str], Class],
    *,
    is_library: bool,
    rename: Callable[[str], str] = str,
) -> Class:
    """Returns the class in the data, with its parents from `load` and its texts renamed."""
    try:
        reader = Reader(data)
        if reader.take(8)[:4] != b"\xca\xfe\xba\xbe":
            raise ValueError("it does not start as one does")
        return _read(reader, Pool(reader, rename), file, load, is_library)
    except ValueError as error:
        raise Rejected(f"{printable(file)} is not a valid class file: {error}") from None


def _read(
    reader: Reader, pool: Pool, file: str, load: Callable[[str], Class], is_library: bool
) -> Class:
    def member() -> tuple[Access, str, str, dict[str, Reader]]:
        access, name, descriptor = reader.unpack("HHH")
        return Access(access), pool.name(name), pool.name(descriptor), pool.attributes(reader)

    access, own_index, base = reader.unpack("HHH")
    interfaces = reader.table(lambda: pool.class_name(reader.number()))
    fields, methods, attributes = (
        reader.table(member),
        reader.table(member),
        pool.attributes(reader),
    )
    name = pool.class_name(own_index)
    if not base and name != "java/lang/Object":
        raise ValueError("it has no superclass")
    parent = load(pool.class_name(base)) if base else None
    owner = Class(name, Access(access), parent, [load(each) for each in interfaces], is_library)
    _describe(owner, pool, attributes)
    for access, name, descriptor, extras in fields:
        signature(f"({descriptor})V")
        field = owner.fields[name, descriptor] = Field(owner, access, name, descriptor)
        if field.is_static and "ConstantValue" in extras:
            initial = pool.constant(extras["ConstantValue"].number())
            field.initial = initial if isinstance(initial, Number | str) else None
    for access, name, descriptor, extras in methods:
        signature(descriptor)
        method = Method(owner, access, name, descriptor, owner.source)
        if "Code" in extras:
            method.decode = partial(_decode, extras["Code"].data, pool, file)
        owner.methods[method.key] = method
    return owner


def _describe(owner: Class, pool: Pool, attributes: dict[str, Reader]) -> None:
    owner.simple_name = owner.name.rpartition("/")[2]
    owner.source = printable(owner.simple_name) + ".class"
    if source := attributes.get("SourceFile"):
        owner.source = printable(pool.text(source.number()))
    if generic := attributes.get("Signature"):
        owner.generic_signature = pool.text(generic.number())
    if nested := attributes.get("InnerClasses"):
        for inner, _, name, _ in nested.table(lambda: nested.unpack("HHHH")):
            if pool.class_name(inner) == owner.name:
                owner.simple_name = pool.text(name) if name else ""
    if table := attributes.get("BootstrapMethods"):
        pool.bootstraps = table.table(lambda: (table.number(), table.table(table.number)))


def _decode(data: bytes, pool: Pool, file: str) -> Code:
    try:
        return decode(Reader(data), pool)
    except ValueError as error:
        raise Rejected(f"{printable(file)} is not a valid class file: {error}") from None
