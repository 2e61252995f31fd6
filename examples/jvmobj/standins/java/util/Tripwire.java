package java.util;

/** The JDK asks a system property whether to log the boxing of primitives. */
final class Tripwire {
  static final boolean ENABLED = false;

  private Tripwire() {}
}
