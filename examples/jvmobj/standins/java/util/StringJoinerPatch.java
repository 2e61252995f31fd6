package java.util;

/** The JDK joins through a back door into its own String. */
final class StringJoinerPatch {
  // These name the JDK's own fields.
  private String prefix, delimiter, suffix, emptyValue;
  private String[] elts;
  private int size;

  public String toString() {
    return size == 0 && emptyValue != null ? emptyValue : prefix + joined() + suffix;
  }

  private void compactElts() {
    if (size == 0) return;
    elts[0] = joined();
    size = 1;
  }

  private String joined() {
    StringBuilder all = new StringBuilder();
    for (int i = 0; i < size; i++) all.append(i == 0 ? "" : delimiter).append(elts[i]);
    return all.toString();
  }
}
