package jdk.internal.access;

import java.util.List;

/** What streams ask of java.util in every JDK. Later ones add methods that only they could answer. */
public interface JavaUtilCollectionAccess {
  <E> List<E> listFromTrustedArray(Object[] array);
  <E> List<E> listFromTrustedArrayNullsAllowed(Object[] array);
}
