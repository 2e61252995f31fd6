package jdk.internal.access;

/** Of the back doors between the JDK's packages, the one by which streams make lists. */
public final class SharedSecrets {
  private SharedSecrets() {}

  public static JavaUtilCollectionAccess getJavaUtilCollectionAccess() { return new java.util.TrustedLists(); }
  public static void setJavaUtilCollectionAccess(JavaUtilCollectionAccess unused) {}
}
