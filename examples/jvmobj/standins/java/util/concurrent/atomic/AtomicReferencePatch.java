package java.util.concurrent.atomic;

/** With one thread, plain reads and writes are atomic. */
final class AtomicReferencePatch {
  private Object value;

  // This replaces the JDK's initialiser, which looks up the field's handle.
  static {}

  public final boolean weakCompareAndSetVolatile(Object expected, Object next) { return compareAndSet(expected, next); }

  public final Object getAndSet(Object next) {
    Object previous = value;
    value = next;
    return previous;
  }

  public final boolean compareAndSet(Object expected, Object next) {
    if (value != expected) return false;
    value = next;
    return true;
  }
}
