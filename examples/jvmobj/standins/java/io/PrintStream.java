package java.io;

/** Standard output, in UTF-8. */
public final class PrintStream {
  private final boolean isOpen;
  private char highSurrogate;

  public PrintStream(boolean isOpen) { this.isOpen = isOpen; }

  public void print(char c) {
    if (!isOpen) return;
    if (c >= 0xD800 && c < 0xDC00) {
      highSurrogate = c;
      return;
    }
    int code = c >= 0xDC00 && c < 0xE000 ? Character.toCodePoint(highSurrogate, c) : c;
    int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    Machine.writeByte(following == 0 ? code : 0xFF80 >> following | code >> 6 * following);
    while (--following >= 0) Machine.writeByte(0x80 | code >> 6 * following & 0x3F);
  }

  public void print(String text) {
    if (text == null) text = "null";
    for (int i = 0; i < text.length(); i++) print(text.charAt(i));
  }

  public void print(boolean value) { print(String.valueOf(value)); }
  public void print(int value) { print(String.valueOf(value)); }
  public void print(long value) { print(String.valueOf(value)); }
  public void print(float value) { print(String.valueOf(value)); }
  public void print(double value) { print(String.valueOf(value)); }
  public void print(char[] value) { print(String.valueOf(value)); }
  public void print(Object value) { print(String.valueOf(value)); }

  public void println() { print('\n'); }
  public void println(String value) { print(value); println(); }
  public void println(char value) { print(value); println(); }
  public void println(boolean value) { print(value); println(); }
  public void println(int value) { print(value); println(); }
  public void println(long value) { print(value); println(); }
  public void println(float value) { print(value); println(); }
  public void println(double value) { print(value); println(); }
  public void println(char[] value) { print(value); println(); }
  public void println(Object value) { print(value); println(); }
  public void flush() {}

  public PrintStream format(String format, Object... values) { return printf(format, values); }

  public PrintStream printf(String format, Object... values) {
    print(String.format(format, values));
    return this;
  }
}
