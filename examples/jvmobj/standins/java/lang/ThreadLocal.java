package java.lang;

import java.util.function.Supplier;

/** A variable of the one thread that there is. */
public class ThreadLocal<T> {
  private T value;
  private boolean isSet;

  public static <S> ThreadLocal<S> withInitial(Supplier<? extends S> supplier) {
    return new ThreadLocal<S>() {
      protected S initialValue() { return supplier.get(); }
    };
  }

  protected T initialValue() { return null; }

  public T get() {
    if (!isSet) {
      value = initialValue();
      isSet = true;
    }
    return value;
  }

  public void set(T value) {
    this.value = value;
    isSet = true;
  }

  public void remove() {
    value = null;
    isSet = false;
  }
}
