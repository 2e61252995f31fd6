"""Builds elements. All text passes through here, where what a browser would hide is spelled out."""

from xml.etree.ElementTree import Element

from xdsl_escape.support.messages import printable


def tag(name: str, /, *children: Element | str | None, **attributes: str) -> Element:
    """Returns an element. `name` may end in classes, as in `div.line`."""
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        element.set(key.replace("_", "-"), printable(value))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child is not None and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        elif child is not None:
            element.text = (element.text or "") + printable(child)
    return element
