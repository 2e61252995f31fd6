package java.util.concurrent.atomic;

/** With one thread, plain reads and writes are atomic. */
final class AtomicIntegerPatch {
  private int value;

  // This replaces the JDK's initialiser, which looks up the field's address.
  static {}

  public final void set(int next) { value = next; }
  public final int addAndGet(int amount) { return value += amount; }
  public final int getAndAdd(int amount) { return (value += amount) - amount; }
  public final int incrementAndGet() { return ++value; }
  public final int decrementAndGet() { return --value; }
  public final int getAndIncrement() { return value++; }
  public final int getAndDecrement() { return value--; }
  public final boolean weakCompareAndSetVolatile(int expected, int next) { return compareAndSet(expected, next); }

  public final int getAndSet(int next) {
    int previous = value;
    value = next;
    return previous;
  }

  public final boolean compareAndSet(int expected, int next) {
    if (value != expected) return false;
    value = next;
    return true;
  }
}
