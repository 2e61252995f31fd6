package jdk.internal.misc;

/** There is no archive of objects, so the JDK's initialisers make their own. */
public final class CDS {
  private CDS() {}

  public static void initializeFromArchive(Class<?> type) {}
  public static boolean isDumpingArchive() { return false; }

  /** Fixes the order of Set.of and Map.of, which a JVM draws from the clock. */
  public static long getRandomSeedForDumping() { return 1; }
}
