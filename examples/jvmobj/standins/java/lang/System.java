package java.lang;

import java.io.PrintStream;

public final class System {
  /** The dialect can print only to standard output, so what goes to {@code err} is dropped. */
  public static final PrintStream out = new PrintStream(true), err = new PrintStream(false);

  private System() {}

  public static native void arraycopy(Object source, int start, Object target, int at, int count);
  public static String lineSeparator() { return "\n"; }
  public static int identityHashCode(Object object) { return Machine.identityHash(object); }
}
