package dev.ringshard.spring;

import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import org.jspecify.annotations.Nullable;

/** Finds the key of one call to one method. */
interface KeySource {
    Key keyOf(@Nullable Object[] arguments, KeyScope scope);
}
