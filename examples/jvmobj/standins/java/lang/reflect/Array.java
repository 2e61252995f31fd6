package java.lang.reflect;

/** What the collections use to make an array of references like one that they were given. */
public final class Array {
  private Array() {}

  public static Object newInstance(Class<?> element, int length) { return Machine.newReferences(length); }
}
