package java.lang;

/** A failed allocation costs one object: its message is put together only if someone asks. */
public class NegativeArraySizeException extends RuntimeException {
  private int size;

  public NegativeArraySizeException() {}
  public NegativeArraySizeException(String message) { super(message); }
  NegativeArraySizeException(int size) { this.size = size; }

  public String getMessage() { return size < 0 ? Integer.toString(size) : super.getMessage(); }
}
