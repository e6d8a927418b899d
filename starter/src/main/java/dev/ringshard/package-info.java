/** What applications import. */
@NullMarked
package dev.ringshard;

import org.jspecify.annotations.NullMarked;
