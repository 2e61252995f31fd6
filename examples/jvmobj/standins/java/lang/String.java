package java.lang;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A string is an array of UTF-16 units that it never changes, and a substring is a copy. */
public final class String implements java.io.Serializable, Comparable<String>, CharSequence {
  public static final Comparator<String> CASE_INSENSITIVE_ORDER = String::compareToIgnoreCase;

  final char[] value;
  private int hash;

  /** Takes the array as its own. The second parameter only tells this constructor apart. */
  String(char[] owned, Void unused) { value = owned; }

  public String() { value = new char[0]; }
  public String(String original) { value = original.value; }
  public String(char[] characters) { value = characters.clone(); }
  public String(byte[] bytes) { this(bytes, 0, bytes.length); }
  public String(StringBuffer buffer) { value = buffer.toString().value; }
  public String(StringBuilder builder) { value = builder.toString().value; }

  public String(char[] characters, int start, int count) {
    value = slice(characters, start, start + count, characters.length);
  }

  public String(int[] codePoints, int start, int count) {
    StringBuilder text = new StringBuilder();
    checkRange(start, start + count, codePoints.length);
    for (int i = 0; i < count; i++) text.appendCodePoint(codePoints[start + i]);
    value = text.toString().value;
  }

  /** Decodes ASCII, for which the usual character sets agree. */
  public String(byte[] bytes, int start, int count) {
    checkRange(start, start + count, bytes.length);
    value = new char[count];
    for (int i = 0; i < count; i++) value[i] = (char) ascii(bytes[start + i] & 0xFF);
  }

  static char[] slice(char[] characters, int begin, int end, int length) {
    checkRange(begin, end, length);
    char[] part = new char[end - begin];
    Machine.copyChars(characters, begin, part, 0, end - begin);
    return part;
  }

  static void checkRange(int begin, int end, int length) {
    if (begin < 0 || begin > end || end > length) throw badRange(begin, end, length);
  }

  private static RuntimeException badRange(int begin, int end, int length) {
    return new StringIndexOutOfBoundsException(begin, end, length);
  }

  public int length() { return value.length; }
  public boolean isEmpty() { return value.length == 0; }
  public boolean isBlank() { return strip().isEmpty(); }
  public String toString() { return this; }
  public String intern() { return Interned.canonical(this); }
  public char[] toCharArray() { return value.clone(); }

  public char charAt(int index) {
    char[] own = value;
    if (index < 0 || index >= own.length) throw new StringIndexOutOfBoundsException(index);
    return own[index];
  }

  public int codePointAt(int index) { return Character.codePointAt(this, index); }
  public int codePointBefore(int index) { return Character.codePointBefore(this, index); }
  public int codePointCount(int begin, int end) { return Character.codePointCount(this, begin, end); }
  static String valueOfCodePoint(int code) { return new String(Character.toChars(code), null); }

  public void getChars(int begin, int end, char[] target, int at) {
    checkRange(begin, end, value.length);
    checkRange(at, at + end - begin, target.length);
    Machine.copyChars(value, begin, target, at, end - begin);
  }

  /** Encodes an ASCII string, for which the usual character sets agree. */
  public byte[] getBytes() {
    byte[] bytes = new byte[value.length];
    for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) ascii(value[i]);
    return bytes;
  }

  static int ascii(int c) {
    if (c >= 128) throw Machine.stop("a character beyond ASCII is not supported here: jvmobj leaves out Unicode tables");
    return c;
  }

  public int hashCode() {
    int code = hash;
    if (code == 0) {
      for (char c : value) code = 31 * code + c;
      // A literal comes with its hash, and is never written to.
      if (code != 0) hash = code;
    }
    return code;
  }

  public boolean equals(Object other) {
    if (this == other) return true;
    if (!(other instanceof String)) return false;
    char[] own = value, theirs = ((String) other).value;
    if (own.length != theirs.length) return false;
    for (int i = 0; i < own.length; i++) if (own[i] != theirs[i]) return false;
    return true;
  }

  public int compareTo(String other) {
    char[] own = value, theirs = other.value;
    int shared = Math.min(own.length, theirs.length);
    for (int i = 0; i < shared; i++) if (own[i] != theirs[i]) return own[i] - theirs[i];
    return own.length - theirs.length;
  }

  public boolean contentEquals(CharSequence other) { return equals(other.toString()); }
  public boolean equalsIgnoreCase(String other) { return other != null && compareToIgnoreCase(other) == 0; }
  public int compareToIgnoreCase(String other) { return toLowerCase().compareTo(other.toLowerCase()); }

  public boolean regionMatches(int start, String other, int otherStart, int count) {
    if (start < 0 || otherStart < 0) return false;
    if (count > value.length - start || count > other.value.length - otherStart) return false;
    for (int i = 0; i < count; i++) if (value[start + i] != other.value[otherStart + i]) return false;
    return true;
  }

  public boolean regionMatches(boolean ignoresCase, int start, String other, int otherStart, int count) {
    if (!ignoresCase) return regionMatches(start, other, otherStart, count);
    return toLowerCase().regionMatches(start, other.toLowerCase(), otherStart, count);
  }

  public boolean startsWith(String prefix) { return startsWith(prefix, 0); }
  public boolean startsWith(String prefix, int at) { return regionMatches(at, prefix, 0, prefix.length()); }
  public boolean endsWith(String suffix) { return startsWith(suffix, value.length - suffix.length()); }
  public boolean contains(CharSequence part) { return indexOf(part.toString()) >= 0; }

  public int indexOf(int c) { return indexOf(c, 0); }
  public int indexOf(String part) { return indexOf(part, 0); }
  public int lastIndexOf(int c) { return lastIndexOf(c, value.length); }
  public int lastIndexOf(String part) { return lastIndexOf(part, value.length); }

  public int indexOf(int c, int from) {
    char[] own = value;
    if (c > 0xFFFF) throw Machine.stop("String.indexOf of a supplementary character is not supported");
    for (int i = Math.max(from, 0); i < own.length; i++) if (own[i] == c) return i;
    return -1;
  }

  public int lastIndexOf(int c, int from) {
    if (c > 0xFFFF) throw Machine.stop("String.lastIndexOf of a supplementary character is not supported");
    for (int i = Math.min(from, value.length - 1); i >= 0; i--) if (value[i] == c) return i;
    return -1;
  }

  public int indexOf(String part, int from) {
    int last = value.length - part.length();
    for (int i = Math.min(Math.max(from, 0), value.length); i <= last; i++) if (startsWith(part, i)) return i;
    return -1;
  }

  public int lastIndexOf(String part, int from) {
    for (int i = Math.min(from, value.length - part.length()); i >= 0; i--) if (startsWith(part, i)) return i;
    return -1;
  }

  public String substring(int begin) { return substring(begin, value.length); }
  public CharSequence subSequence(int begin, int end) { return substring(begin, end); }

  public String substring(int begin, int end) {
    if (begin == 0 && end == value.length) return this;
    return new String(slice(value, begin, end, value.length), null);
  }

  public String concat(String other) { return other.isEmpty() ? this : this + other; }

  public String repeat(int count) {
    if (count < 0) throw new IllegalArgumentException("count is negative: " + count);
    StringBuilder all = new StringBuilder();
    for (int i = 0; i < count; i++) all.append(this);
    return all.toString();
  }

  public String trim() {
    int begin = 0, end = value.length;
    while (begin < end && value[begin] <= ' ') begin++;
    while (begin < end && value[end - 1] <= ' ') end--;
    return substring(begin, end);
  }

  public String strip() { return stripLeading().stripTrailing(); }

  public String stripLeading() {
    int begin = 0;
    while (begin < value.length && Character.isWhitespace(value[begin])) begin++;
    return substring(begin);
  }

  public String stripTrailing() {
    int end = value.length;
    while (end > 0 && Character.isWhitespace(value[end - 1])) end--;
    return substring(0, end);
  }

  public String toLowerCase() {
    char[] changed = value.clone();
    for (int i = 0; i < changed.length; i++) changed[i] = Character.toLowerCase(changed[i]);
    return orSame(changed);
  }

  public String toUpperCase() {
    char[] changed = value.clone();
    for (int i = 0; i < changed.length; i++) changed[i] = Character.toUpperCase(changed[i]);
    return orSame(changed);
  }

  public String replace(char old, char replacement) {
    char[] changed = value.clone();
    for (int i = 0; i < changed.length; i++) if (changed[i] == old) changed[i] = replacement;
    return orSame(changed);
  }

  private String orSame(char[] changed) {
    String result = new String(changed, null);
    return equals(result) ? this : result;
  }

  public String replace(CharSequence target, CharSequence replacement) {
    String old = target.toString(), substitute = replacement.toString();
    StringBuilder result = new StringBuilder();
    for (int at = 0; at <= value.length; ) {
      boolean matches = startsWith(old, at);
      if (matches) result.append(substitute);
      if (matches && !old.isEmpty()) at += old.length();
      else if (at++ < value.length) result.append(value[at - 1]);
    }
    return result.toString();
  }

  public boolean matches(String pattern) { return Pattern.matches(pattern, this); }
  public String replaceAll(String pattern, String with) { return Pattern.compile(pattern).matcher(this).replaceAll(with); }
  public String replaceFirst(String pattern, String with) { return Pattern.compile(pattern).matcher(this).replaceFirst(with); }
  public String[] split(String pattern) { return split(pattern, 0); }
  public String[] split(String pattern, int limit) { return Pattern.compile(pattern).split(this, limit); }

  public Stream<String> lines() {
    String[] lines = replace("\r\n", "\n").replace('\r', '\n').splitAt("\n", -1);
    return java.util.Arrays.stream(lines, 0, lines.length - (lines[lines.length - 1].isEmpty() ? 1 : 0));
  }

  /** The compiler calls this for a literal pattern that matches only one text. */
  String[] splitAt(String separator) { return splitAt(separator, 0); }

  String[] splitAt(String separator, int limit) {
    ArrayList<String> parts = new ArrayList<>();
    int begin = 0;
    while (limit <= 0 || parts.size() < limit - 1) {
      int end = separator.isEmpty() ? begin + 1 : indexOf(separator, begin);
      if (end < 0 || end > value.length) break;
      parts.add(substring(begin, end));
      begin = end + separator.length();
    }
    parts.add(substring(begin));
    int count = parts.size();
    while (limit == 0 && begin > 0 && count > 0 && parts.get(count - 1).isEmpty()) count--;
    String[] result = new String[count];
    for (int i = 0; i < count; i++) result[i] = parts.get(i);
    return result;
  }

  public static String join(CharSequence separator, CharSequence... parts) {
    StringBuilder all = new StringBuilder();
    String between = separator.toString();
    for (int i = 0; i < parts.length; i++) all.append(i == 0 ? "" : between).append(parts[i]);
    return all.toString();
  }

  public static String join(CharSequence separator, Iterable<? extends CharSequence> parts) {
    StringBuilder all = new StringBuilder();
    String between = separator.toString(), before = "";
    for (CharSequence part : parts) {
      all.append(before).append(part);
      before = between;
    }
    return all.toString();
  }

  public static String format(String format, Object... values) { return Formats.format(format, values); }
  public String formatted(Object... values) { return Formats.format(this, values); }

  public static String valueOf(Object value) { return value == null ? "null" : value.toString(); }
  public static String valueOf(boolean value) { return value ? "true" : "false"; }
  public static String valueOf(char value) { return new String(new char[] {value}, null); }
  public static String valueOf(char[] value) { return new String(value); }
  public static String valueOf(char[] value, int start, int count) { return new String(value, start, count); }
  public static String copyValueOf(char[] value) { return new String(value); }
  public static String valueOf(int value) { return valueOf((long) value); }
  public static String valueOf(float value) { return Decimal.of(value).toString(); }
  public static String valueOf(double value) { return Decimal.of(value).toString(); }

  public static String valueOf(long value) {
    char[] digits = new char[Digits.count(value)];
    Digits.write(value, digits, digits.length);
    return new String(digits, null);
  }
}
