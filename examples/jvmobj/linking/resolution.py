"""Which field or method a name means, and which method a receiver selects (JVMS 5.4.3 to 5.4.6)."""

from ..model import Access, Class, Field, Member, Method


def resolve_field(owner: Class, member: Member) -> Field | None:
    if field := owner.fields.get((member.name, member.descriptor)):
        return field
    parents = [*owner.interfaces, *owner.lineage[1:2]]
    return next(filter(None, (resolve_field(parent, member) for parent in parents)), None)


def resolve_method(owner: Class, key: str) -> Method | None:
    for each in owner.lineage:
        method = each.methods.get(key)
        # An interface inherits only the public methods of Object.
        if method and (each is owner or not owner.is_interface or Access.PUBLIC in method.access):
            return method
    candidates = _most_specific(owner, key)
    return next((each for each in candidates if each.decode), next(iter(candidates), None))


def select_method(receiver: Class, resolved: Method) -> Method | None:
    """Returns what a call of the resolved method runs for an object of exactly this class."""
    for each in receiver.lineage:
        method = each.methods.get(resolved.key)
        if method is not None and _overrides(method, resolved):
            return method
    defaults = [each for each in _most_specific(receiver, resolved.key) if each.decode]
    return defaults[0] if len(defaults) == 1 else None


def _is_inherited(method: Method) -> bool:
    return not method.access & (Access.PRIVATE | Access.STATIC)


def _overrides(method: Method, other: Method) -> bool:
    if method is other:
        return True
    if not (_is_inherited(method) and _is_inherited(other)):
        return False
    is_open = other.access & (Access.PUBLIC | Access.PROTECTED)
    if is_open or method.owner.package == other.owner.package:
        return True
    # A class in between, in the other's package, may have opened the method to all.
    between = (c for c in method.owner.lineage[1:] if c.is_a(other.owner) and c is not other.owner)
    links = filter(None, (each.methods.get(other.key) for each in between))
    return any(_overrides(method, link) and _overrides(link, other) for link in links)


def _most_specific(owner: Class, key: str) -> list[Method]:
    """Returns the interfaces' declarations of the method that no other interface overrides."""
    interfaces = (each for each in owner.supertypes.values() if each.is_interface)
    found = [m for each in interfaces if (m := each.methods.get(key)) and _is_inherited(m)]
    return [m for m in found if not any(n is not m and n.owner.is_a(m.owner) for n in found)]
