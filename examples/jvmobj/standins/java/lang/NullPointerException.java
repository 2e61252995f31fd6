package java.lang;

/** Unlike the JDK's, this one does not ask the JVM to describe the null. */
public class NullPointerException extends RuntimeException {
  public NullPointerException() {}
  public NullPointerException(String message) { super(message); }
}
