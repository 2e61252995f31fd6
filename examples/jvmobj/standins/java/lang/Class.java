package java.lang;

/** A class's identity and names. The compiler makes every such object, and fills its fields. */
public final class Class<T> {
  abstract static class Constants {
    public abstract Object[] get();
  }

  private final String name, simpleName;
  private final Class<? super T> superclass;
  private final boolean isInterface, comparesToItself;
  private final Constants constants;

  private Class() { throw Machine.stop("only the compiler makes a Class"); }

  public String getName() { return name; }
  public String getSimpleName() { return simpleName; }
  public Class<? super T> getSuperclass() { return superclass; }
  public boolean isInterface() { return isInterface; }
  public boolean isEnum() { return constants != null; }
  public boolean desiredAssertionStatus() { return false; }
  public String toString() { return (isInterface ? "interface " : "class ") + name; }
  public T[] getEnumConstants() { return constants == null ? null : (T[]) constants.get(); }

  /** Says whether the class itself declares that it implements {@code Comparable} of itself. */
  public boolean comparesToItself() { return comparesToItself; }

  /** Gives the nameless class of reference arrays again, which is all that newInstance needs. */
  public Class<?> getComponentType() { return name == null ? this : null; }
}
