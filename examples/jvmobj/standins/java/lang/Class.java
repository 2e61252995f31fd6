package java.lang;

/** A class's identity and names. The compiler makes the object for each class, and fills its fields. */
public final class Class<T> {
  abstract static class Constants {
    public abstract Object[] get();
  }

  private final String name, simpleName;
  private final Class<? super T> superclass;
  private final Class<?>[] interfaces;
  private final boolean isInterface, isPrimitive, comparesToItself;
  private final Constants constants;

  private Class(String primitive) {
    name = simpleName = primitive;
    superclass = null;
    interfaces = new Class<?>[0];
    isInterface = comparesToItself = false;
    isPrimitive = true;
    constants = null;
  }

  static Class<?> getPrimitiveClass(String name) { return new Class<>(name); }

  public String getName() { return name; }
  public String getSimpleName() { return simpleName; }
  public Class<? super T> getSuperclass() { return superclass; }
  public boolean isInterface() { return isInterface; }
  public boolean isPrimitive() { return isPrimitive; }
  public boolean isEnum() { return constants != null; }
  public boolean desiredAssertionStatus() { return false; }
  public String toString() { return (isPrimitive ? "" : isInterface ? "interface " : "class ") + name; }
  public T[] getEnumConstants() { return constants == null ? null : (T[]) constants.get(); }

  public boolean isArray() { return name == null; }
  public boolean isInstance(Object object) { return object != null && isAssignableFrom(object.getClass()); }

  public boolean isAssignableFrom(Class<?> other) {
    if (this == other || this == Object.class && !other.isPrimitive) return true;
    if (other.isArray()) return this == Cloneable.class || this == java.io.Serializable.class;
    for (Class<?> each : other.interfaces) if (isAssignableFrom(each)) return true;
    return other.superclass != null && isAssignableFrom(other.superclass);
  }

  public T cast(Object object) {
    if (object == null || isInstance(object)) return (T) object;
    throw new ClassCastException("Cannot cast " + object.getClass().name + " to " + name);
  }

  /** Says whether the class itself declares that it implements {@code Comparable} of itself. */
  public boolean comparesToItself() { return comparesToItself; }

  /** Gives the nameless class of reference arrays again, which is all that newInstance needs. */
  public Class<?> getComponentType() { return name == null ? this : null; }
}
