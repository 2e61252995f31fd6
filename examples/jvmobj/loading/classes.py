"""Loads classes by name: a stand-in if there is one, or else the JDK's, or else the user's.

A stand-in called `XPatch` replaces only the members that it declares, in the JDK's class `X`.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from .. import descriptors
from ..errors import Rejected
from ..model import Class, java_name
from .classfile import read_class
from .jdk import Archive, Folder, Jdk


class MissingClass(Rejected):
    def __init__(self, name: str):
        super().__init__(f"class {java_name(name)} is not on the class path")
        self.name = name


class Classes:
    def __init__(self, classpath: Sequence[Path], jdk: Jdk):
        for path in classpath:
            if not path.exists():
                raise Rejected(f"the class path has {path}, which does not exist")
        self._user = [Folder(path) if path.is_dir() else Archive(path) for path in classpath]
        self._stand_ins = jdk.stand_ins()
        self._library = [self._stand_ins, jdk.classes()]
        self._loaded: dict[str, Class] = {}
        self._loading: set[str] = set()

    def __getitem__(self, name: str) -> Class:
        if name not in self._loaded:
            if name in self._loading:
                raise Rejected(f"class {java_name(name)} inherits from itself")
            self._loading.add(name)
            try:
                self._loaded[name] = self._read(name)
            finally:
                self._loading.remove(name)
        return self._loaded[name]

    def of(self, descriptor: str) -> Class:
        return self[descriptors.class_name(descriptor)]

    def define(self, made: Class) -> Class:
        """Adds a class that the compiler wrote, and numbers its name to make it unique."""
        stem, number = made.name, 1
        while f"{stem}/{number}" in self._loaded:
            number += 1
        made.name = f"{stem}/{number}"
        self._loaded[made.name] = made
        return made

    def is_assignable(self, source: str, target: str) -> bool:
        """Says whether every value of the source type has the target type too."""
        if source == target:
            return True
        if not (descriptors.is_reference(source) and descriptors.is_reference(target)):
            return False
        if source == descriptors.SOME_REFERENCES and descriptors.is_array(target):
            return descriptors.is_reference(target[1:])
        if descriptors.is_array(source):
            if descriptors.is_array(target):
                return self.is_assignable(source[1:], target[1:])
            return target in ARRAY_SUPERTYPES
        try:
            return descriptors.class_name(target) in self.of(source).supertypes
        except MissingClass:  # A descriptor may name a class that the program never needs.
            return False

    def _read(self, name: str) -> Class:
        for place in (*self._library, *self._user):
            if (data := place.read(name)) is not None:
                is_library = place in self._library
                loaded = read_class(
                    data, place.locate(name), self.__getitem__, is_library=is_library
                )
                if loaded.name != name:
                    raise Rejected(f"{place.locate(name)} holds {loaded}, not {java_name(name)}")
                if is_library:
                    self._patch(loaded)
                return loaded
        raise MissingClass(name)

    def _patch(self, original: Class) -> None:
        name = f"{original.name}Patch"
        if (data := self._stand_ins.read(name)) is None:
            return
        own_name = re.compile(re.escape(name) + r"(?![\w$])")
        patch = read_class(
            data,
            self._stand_ins.locate(name),
            self.__getitem__,
            is_library=True,
            rename=lambda text: own_name.sub(original.name, text),
        )
        if "<clinit>()V" in patch.methods:
            # What the JDK's initialiser would have set must not read as zero.
            kept = (
                each
                for each in original.fields.items()
                if not each[1].is_static or each[1].initial is not None
            )
            original.fields = dict(kept)
        for key, field in patch.fields.items():
            field.owner = original
            original.fields.setdefault(key, field)
        for key, method in patch.methods.items():
            if method.name != "<init>":
                method.owner = original
                original.methods[key] = method


ARRAY_SUPERTYPES = (descriptors.OBJECT, "Ljava/lang/Cloneable;", "Ljava/io/Serializable;")
