"""The parts of the JDK that jvmobj does not read. A use of one stops the program if it is reached.

Without this list, one cold call of `String.format` or `Class.forName` in a collection would pull
in most of the JDK.
"""

import re

from ..model import Class

_REFUSED = {
    "reflection": r"java/lang/(reflect/(?!Array$)|invoke/|constant/|annotation/|module/"
    r"|ClassLoader|ClassValue|Module|Package|StackWalker)|java/util/ServiceLoader",
    "threads": r"java/lang/(Thread(?!Local$)|VirtualThread)|java/util/Timer"
    r"|java/util/concurrent/(?!atomic/Atomic(Integer|Long|Boolean|Reference)$|ConcurrentMap$"
    r"|CopyOnWrite|TimeUnit)",
    "I/O": r"java/(io/(?!PrintStream$|ObjectStreamField$)|nio/|net/|lang/(Process|Runtime$))"
    r"|java/util/(Scanner|Properties|zip/|jar/)",
    "weak references": r"java/lang/ref/",
    "locales and Unicode tables": r"java/(text/|time/|lang/CharacterData)"
    r"|java/util/(Formatter|Locale|ResourceBundle|Calendar|TimeZone|Date)",
    "the JVM's internals": r"javax?/security/|sun/"
    r"|java/lang/(AbstractStringBuilder|String(Latin1|UTF16|Coding|ConcatHelper))"
    r"|jdk/(?!internal/(util/|math/|misc/CDS$|access/SharedSecrets$))",
}
_PATTERNS = {topic: re.compile(pattern) for topic, pattern in _REFUSED.items()}


def refusal(owner: Class) -> str | None:
    """Returns what the class belongs to, if its code and fields are not to be used."""
    if not owner.is_library or owner.is_interface or "java/lang/Throwable" in owner.supertypes:
        return None
    return next((topic for topic, names in _PATTERNS.items() if names.match(owner.name)), None)
