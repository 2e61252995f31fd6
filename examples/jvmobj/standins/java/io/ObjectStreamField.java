package java.io;

/** The JDK's initialisers make these for serialisation, which never happens. */
public class ObjectStreamField {
  public ObjectStreamField(String name, Class<?> type) {}
}
