package java.lang;

/** A failed access costs one object: its message is put together only if someone asks. */
public class StringIndexOutOfBoundsException extends IndexOutOfBoundsException {
  private static final int GIVEN = -2, ONE_INDEX = -1;

  private int begin, end, length = GIVEN;

  public StringIndexOutOfBoundsException() {}
  public StringIndexOutOfBoundsException(String message) { super(message); }
  public StringIndexOutOfBoundsException(int index) { this(index, 0, ONE_INDEX); }

  StringIndexOutOfBoundsException(int begin, int end, int length) {
    this.begin = begin;
    this.end = end;
    this.length = length;
  }

  public String getMessage() {
    if (length == GIVEN) return super.getMessage();
    if (length == ONE_INDEX) return "String index out of range: " + begin;
    return "begin " + begin + ", end " + end + ", length " + length;
  }
}
