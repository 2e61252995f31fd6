package java.util.concurrent.atomic;

/** With one thread, plain reads and writes are atomic. */
final class AtomicLongPatch {
  private long value;

  // This replaces the JDK's initialiser, which looks up the field's address.
  static {}

  public final void set(long next) { value = next; }
  public final long addAndGet(long amount) { return value += amount; }
  public final long getAndAdd(long amount) { return (value += amount) - amount; }
  public final long incrementAndGet() { return ++value; }
  public final long decrementAndGet() { return --value; }
  public final long getAndIncrement() { return value++; }
  public final long getAndDecrement() { return value--; }
  public final boolean weakCompareAndSetVolatile(long expected, long next) { return compareAndSet(expected, next); }

  public final long getAndSet(long next) {
    long previous = value;
    value = next;
    return previous;
  }

  public final boolean compareAndSet(long expected, long next) {
    if (value != expected) return false;
    value = next;
    return true;
  }
}
