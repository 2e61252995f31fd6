package java.lang;

public class Object {
  public final native Class<?> getClass();
  public boolean equals(Object other) { return this == other; }
  public int hashCode() { return Machine.identityHash(this); }
  public String toString() { return getClass().getName() + "@" + Integer.toHexString(hashCode()); }

  protected Object clone() throws CloneNotSupportedException {
    if (!(this instanceof Cloneable)) throw new CloneNotSupportedException();
    return Machine.copy(this);
  }

  // With one thread, nothing is ever waiting.
  public final void notify() {}
  public final void notifyAll() {}

  public final void wait() throws InterruptedException {
    throw Machine.stop("java.lang.Object.wait is not supported: jvmobj leaves out threads");
  }
}
