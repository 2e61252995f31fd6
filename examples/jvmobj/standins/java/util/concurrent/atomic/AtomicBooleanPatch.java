package java.util.concurrent.atomic;

/** With one thread, plain reads and writes are atomic. */
final class AtomicBooleanPatch {
  private int value;

  // This replaces the JDK's initialiser, which looks up the field's handle.
  static {}

  public final boolean getAndSet(boolean next) {
    boolean previous = value != 0;
    value = next ? 1 : 0;
    return previous;
  }

  public final boolean compareAndSet(boolean expected, boolean next) {
    if (value != 0 != expected) return false;
    value = next ? 1 : 0;
    return true;
  }
}
