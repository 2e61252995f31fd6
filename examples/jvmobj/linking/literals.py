"""The objects for string and class literals. There is one for each text, and one for each class."""

from .. import descriptors
from .. import instructions as ins
from ..constants import Array, Constant, Instance
from ..loading.classes import Classes
from ..model import Access, Class, Method, Number
from .assembler import Site, assemble, static

GET_CLASS = "getClass()Ljava/lang/Class;"


class Literals:
    def __init__(self, classes: Classes):
        self._classes = classes
        self._strings: dict[str, Instance] = {}
        self._mirrors: dict[Class | None, Instance] = {}
        self._getters: dict[Class, Method] = {}
        self.all_strings = Array(f"[{descriptors.STRING}", [])
        """The string literals of all the code that has been linked. It is never empty."""
        self.string("")

    def string(self, text: str) -> Instance:
        if text not in self._strings:
            code = 0
            for character in text:
                code = (31 * code + ord(character) + 2**31) % 2**32 - 2**31
            characters = Array("[C", [Number("I", ord(each)) for each in text], is_frozen=True)
            made = self._instance("java/lang/String", value=characters, hash=Number("I", code))
            self._strings[text] = made
            self.all_strings.elements.append(made)
        return self._strings[text]

    def mirror(self, mirrored: Class) -> Instance:
        """Returns the class's `java.lang.Class` object."""
        if mirrored not in self._mirrors:
            base = None if mirrored.is_interface else mirrored.base
            comparable = f"Ljava/lang/Comparable<L{mirrored.name}"
            is_comparable = any(comparable + end in mirrored.generic_signature for end in ";<")
            is_enum = base is not None and base.name == "java/lang/Enum"
            self._mirrors[mirrored] = self._instance(
                "java/lang/Class",
                name=self.string(mirrored.name.replace("/", ".")),
                simpleName=self.string(mirrored.simple_name),
                superclass=None if base is None else self.mirror(base),
                interfaces=Array("[Ljava/lang/Class;", [*map(self.mirror, mirrored.interfaces)]),
                isInterface=Number("I", int(mirrored.is_interface)),
                comparesToItself=Number("I", int(is_comparable)),
                constants=self._enum_constants(mirrored) if is_enum else None,
            )
        return self._mirrors[mirrored]

    def array_mirror(self) -> Instance:
        """Returns the nameless class of all reference arrays, which only the JDK's code gets."""
        return self._mirrors.setdefault(None, self._instance("java/lang/Class"))

    def class_getter(self, receiver: Class) -> Method:
        """Returns the class's own `getClass`."""
        if receiver not in self._getters:
            body = [ins.Push(self.mirror(receiver)), ins.Return()]
            site = Site(receiver, receiver.source)
            method = assemble(site, "getClass", "()Ljava/lang/Class;", body, Access.PUBLIC)
            self._getters[receiver] = method
        return self._getters[receiver]

    def array_class_getter(self, site: Site) -> Method:
        """Returns the `getClass` of arrays, whose one answer is good enough only for the JDK."""
        refusal = ins.Stop("the class of an array is not supported")
        body = [ins.Push(self.array_mirror()), ins.Return()] if site.owner.is_library else [refusal]
        descriptor = f"({descriptors.OBJECT})Ljava/lang/Class;"
        return assemble(site, "<getClass>", descriptor, body)

    def _enum_constants(self, enum: Class) -> Instance:
        """Returns an object that calls the enum's `values`, and so initialises it only if asked."""
        base = self._classes["java/lang/Class$Constants"]
        made = Class(f"{enum.name}$$Constants", Access.FINAL, base, [], enum.is_library)
        self._classes.define(made)
        body = [static(enum.name, "values", f"()[{enum.descriptor}"), ins.Return()]
        site = Site(made, enum.source)
        method = assemble(site, "get", f"()[{descriptors.OBJECT}", body, Access.PUBLIC)
        made.methods[method.key] = method
        return Instance(made)

    def _instance(self, class_name: str, /, **cells: Constant) -> Instance:
        owner = self._classes[class_name]
        return Instance(owner, {owner.field_named(name): value for name, value in cells.items()})
