"""The types of references and of zones."""

from xdsl.ir import ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition


@irdl_attr_definition
class RefType(ParametrizedAttribute, TypeAttribute):
    """A nullable reference to an object or array. It is opaque: ops name the class."""

    name = "obj.ref"


@irdl_attr_definition
class ZoneType(ParametrizedAttribute, TypeAttribute):
    """An open zone, whose objects are all freed when it closes."""

    name = "obj.zone"


ref = RefType()
