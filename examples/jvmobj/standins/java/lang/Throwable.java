package java.lang;

/** An exception without a stack trace. */
public class Throwable implements java.io.Serializable {
  /** The constructors of later JDKs' errors ask this. */
  static final boolean jfrTracing = false;

  private String message;
  private Throwable cause;
  private boolean hasCause, forgetsSuppressed;
  private Throwable[] suppressed;

  public Throwable() {}
  public Throwable(String message) { this.message = message; }
  public Throwable(Throwable cause) { this(cause == null ? null : cause.toString(), cause); }

  public Throwable(String message, Throwable cause) {
    this.message = message;
    this.cause = cause;
    hasCause = true;
  }

  protected Throwable(String message, Throwable cause, boolean suppresses, boolean hasTrace) {
    this(message, cause);
    forgetsSuppressed = !suppresses;
  }

  public String getMessage() { return message; }
  public String getLocalizedMessage() { return getMessage(); }
  public Throwable getCause() { return cause; }
  public Throwable fillInStackTrace() { return this; }
  final void setCause(Throwable cause) { this.cause = cause; }

  public Throwable initCause(Throwable cause) {
    if (hasCause) throw new IllegalStateException("Can't overwrite cause", this);
    if (cause == this) throw new IllegalArgumentException("Self-causation not permitted", this);
    this.cause = cause;
    hasCause = true;
    return this;
  }

  public String toString() {
    String name = getClass().getName(), text = getLocalizedMessage();
    return text == null ? name : name + ": " + text;
  }

  public final void addSuppressed(Throwable other) {
    if (other == this) throw new IllegalArgumentException("Self-suppression not permitted", other);
    Machine.checkNotNull(other);
    if (forgetsSuppressed) return;
    int count = suppressed == null ? 0 : suppressed.length;
    Throwable[] longer = new Throwable[count + 1];
    for (int i = 0; i < count; i++) longer[i] = suppressed[i];
    longer[count] = other;
    suppressed = longer;
  }

  public final Throwable[] getSuppressed() {
    return suppressed == null ? new Throwable[0] : suppressed.clone();
  }

  /** Does nothing, since it would write to System.err. */
  public void printStackTrace() {}
}
