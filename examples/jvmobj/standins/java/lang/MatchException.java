package java.lang;

/** Pattern switches from a later javac throw this, and JDK 17 lacks it. */
public final class MatchException extends RuntimeException {
  public MatchException(String message, Throwable cause) { super(message, cause); }
}
