/** The application's tables as sharding sees them: checks, guards, sequences and copies. */
@NullMarked
package dev.ringshard.schema;

import org.jspecify.annotations.NullMarked;
