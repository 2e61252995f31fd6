package java.lang;

/** A growing array of UTF-16 units. */
public final class StringBuilder implements java.io.Serializable, Comparable<StringBuilder>, Appendable, CharSequence {
  private char[] value;
  private int count;

  public StringBuilder() { value = new char[16]; }
  public StringBuilder(int capacity) { value = new char[capacity]; }
  public StringBuilder(CharSequence text) { this(text.toString()); }

  public StringBuilder(String text) {
    this(text.length() + 16);
    append(text);
  }

  public int length() { return count; }
  public boolean isEmpty() { return count == 0; }
  public void ensureCapacity(int needed) { if (needed > value.length) grow(needed); }

  private void grow(int needed) {
    char[] larger = new char[Math.max(2 * value.length + 2, needed)];
    Machine.copyChars(value, 0, larger, 0, count);
    value = larger;
  }

  public StringBuilder append(String text) {
    char[] added = (text == null ? "null" : text).value;
    int end = count + added.length;
    ensureCapacity(end);
    Machine.copyChars(added, 0, value, count, added.length);
    count = end;
    return this;
  }

  public StringBuilder append(char c) {
    ensureCapacity(count + 1);
    value[count++] = c;
    return this;
  }

  public StringBuilder append(long number) {
    int end = count + Digits.count(number);
    ensureCapacity(end);
    Digits.write(number, value, end);
    count = end;
    return this;
  }

  public StringBuilder append(int number) { return append((long) number); }
  public StringBuilder append(float number) { return append(String.valueOf(number)); }
  public StringBuilder append(double number) { return append(String.valueOf(number)); }
  public StringBuilder append(boolean truth) { return append(String.valueOf(truth)); }
  public StringBuilder append(Object object) { return append(String.valueOf(object)); }
  public StringBuilder append(char[] text) { return append(new String(text)); }
  public StringBuilder append(char[] text, int start, int length) { return append(new String(text, start, length)); }
  public StringBuilder append(CharSequence text) { return append(text == null ? null : text.toString()); }
  public StringBuilder append(StringBuffer text) { return append((CharSequence) text); }
  public StringBuilder repeat(CharSequence text, int times) { return append(String.valueOf(text).repeat(times)); }
  public StringBuilder repeat(int code, int times) { return repeat(String.valueOfCodePoint(code), times); }
  public StringBuilder appendCodePoint(int code) { return append(Character.toChars(code)); }

  public StringBuilder append(CharSequence text, int begin, int end) {
    if (text == null) text = "null";
    String.checkRange(begin, end, text.length());
    for (int i = begin; i < end; i++) append(text.charAt(i));
    return this;
  }

  public StringBuilder replace(int begin, int end, String text) {
    end = Math.min(end, count);
    String.checkRange(begin, end, count);
    int added = text.length(), length = count + added - (end - begin);
    ensureCapacity(length);
    Machine.copyChars(value, end, value, begin + added, count - end);
    Machine.copyChars(text.value, 0, value, begin, added);
    count = length;
    return this;
  }

  public StringBuilder insert(int at, String text) {
    if (at < 0 || at > count) throw new StringIndexOutOfBoundsException("offset " + at + ", length " + count);
    return replace(at, at, text == null ? "null" : text);
  }

  public StringBuilder insert(int at, char[] text) { return insert(at, new String(text)); }
  public StringBuilder insert(int at, boolean truth) { return insert(at, String.valueOf(truth)); }
  public StringBuilder insert(int at, float number) { return insert(at, String.valueOf(number)); }
  public StringBuilder insert(int at, double number) { return insert(at, String.valueOf(number)); }
  public StringBuilder insert(int at, Object object) { return insert(at, String.valueOf(object)); }
  public StringBuilder insert(int at, CharSequence text) { return insert(at, String.valueOf(text)); }
  public StringBuilder insert(int at, char c) { return insert(at, String.valueOf(c)); }
  public StringBuilder insert(int at, int number) { return insert(at, String.valueOf(number)); }
  public StringBuilder insert(int at, long number) { return insert(at, String.valueOf(number)); }
  public StringBuilder delete(int begin, int end) { return replace(begin, end, ""); }
  public StringBuilder deleteCharAt(int index) { return replace(checked(index), index + 1, ""); }

  public char charAt(int index) { return value[checked(index)]; }
  public void setCharAt(int index, char c) { value[checked(index)] = c; }

  private int checked(int index) {
    if (index < 0 || index >= count) throw outside(index);
    return index;
  }

  private RuntimeException outside(int index) {
    return new StringIndexOutOfBoundsException("index " + index + ", length " + count);
  }

  public void setLength(int length) {
    if (length < 0) throw new StringIndexOutOfBoundsException(length);
    while (count < length) append('\0');
    count = length;
  }

  public StringBuilder reverse() {
    for (int i = 0, j = count - 1; i < j; i++, j--) swap(i, j);
    // A surrogate pair keeps its order.
    for (int i = 0; i + 1 < count; i++) {
      if (Character.isSurrogatePair(value[i + 1], value[i])) swap(i, ++i);
    }
    return this;
  }

  private void swap(int i, int j) {
    char first = value[i];
    value[i] = value[j];
    value[j] = first;
  }

  public void trimToSize() {}
  public int compareTo(StringBuilder other) { return toString().compareTo(other.toString()); }
  public int codePointAt(int index) { return Character.codePointAt(this, index); }
  public void getChars(int begin, int end, char[] target, int at) { toString().getChars(begin, end, target, at); }
  public int lastIndexOf(String part, int from) { return toString().lastIndexOf(part, from); }
  public int indexOf(String part) { return toString().indexOf(part); }
  public int indexOf(String part, int from) { return toString().indexOf(part, from); }
  public int lastIndexOf(String part) { return toString().lastIndexOf(part); }
  public String substring(int begin) { return substring(begin, count); }
  public String substring(int begin, int end) { return new String(String.slice(value, begin, end, count), null); }
  public CharSequence subSequence(int begin, int end) { return substring(begin, end); }

  public String toString() {
    char[] copy = new char[count];
    Machine.copyChars(value, 0, copy, 0, copy.length);
    return new String(copy, null);
  }
}
