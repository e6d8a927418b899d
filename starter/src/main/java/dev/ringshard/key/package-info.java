/** Finds the key in a statement that was given none, or says why it cannot. It uses no connection. */
@NullMarked
package dev.ringshard.key;

import org.jspecify.annotations.NullMarked;
