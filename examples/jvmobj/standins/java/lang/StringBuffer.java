package java.lang;

/** With one thread, a StringBuilder under another name. */
public final class StringBuffer implements java.io.Serializable, Appendable, CharSequence {
  private final StringBuilder text;

  public StringBuffer() { text = new StringBuilder(); }
  public StringBuffer(int capacity) { text = new StringBuilder(capacity); }
  public StringBuffer(String start) { text = new StringBuilder(start); }
  public StringBuffer(CharSequence start) { text = new StringBuilder(start); }

  public StringBuffer append(String value) { text.append(value); return this; }
  public StringBuffer append(Object value) { text.append(value); return this; }
  public StringBuffer append(CharSequence value) { text.append(value); return this; }
  public StringBuffer append(char[] value) { text.append(value); return this; }
  public StringBuffer append(boolean value) { text.append(value); return this; }
  public StringBuffer append(char value) { text.append(value); return this; }
  public StringBuffer append(int value) { text.append(value); return this; }
  public StringBuffer append(long value) { text.append(value); return this; }
  public StringBuffer append(float value) { text.append(value); return this; }
  public StringBuffer append(double value) { text.append(value); return this; }
  public StringBuffer append(CharSequence value, int begin, int end) { text.append(value, begin, end); return this; }
  public StringBuffer insert(int at, String value) { text.insert(at, value); return this; }
  public StringBuffer insert(int at, Object value) { text.insert(at, value); return this; }
  public StringBuffer insert(int at, char value) { text.insert(at, value); return this; }
  public StringBuffer insert(int at, int value) { text.insert(at, value); return this; }
  public StringBuffer insert(int at, long value) { text.insert(at, value); return this; }
  public StringBuffer replace(int begin, int end, String value) { text.replace(begin, end, value); return this; }
  public StringBuffer delete(int begin, int end) { text.delete(begin, end); return this; }
  public StringBuffer deleteCharAt(int index) { text.deleteCharAt(index); return this; }
  public StringBuffer reverse() { text.reverse(); return this; }

  public int length() { return text.length(); }
  public char charAt(int index) { return text.charAt(index); }
  public void setCharAt(int index, char c) { text.setCharAt(index, c); }
  public void setLength(int length) { text.setLength(length); }
  public int indexOf(String part) { return text.indexOf(part); }
  public String substring(int begin) { return text.substring(begin); }
  public String substring(int begin, int end) { return text.substring(begin, end); }
  public CharSequence subSequence(int begin, int end) { return text.subSequence(begin, end); }
  public String toString() { return text.toString(); }
}
