package java.lang;

/** A failed access costs one object: its message is put together only if someone asks. */
public class ArrayIndexOutOfBoundsException extends IndexOutOfBoundsException {
  private int index, length = -1;

  public ArrayIndexOutOfBoundsException() {}
  public ArrayIndexOutOfBoundsException(String message) { super(message); }
  public ArrayIndexOutOfBoundsException(int index) { super("Array index out of range: " + index); }

  ArrayIndexOutOfBoundsException(int index, int length) {
    this.index = index;
    this.length = length;
  }

  public String getMessage() {
    if (length < 0) return super.getMessage();
    return "Index " + index + " out of bounds for length " + length;
  }
}
