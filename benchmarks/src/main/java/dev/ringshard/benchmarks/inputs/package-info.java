/** Other keys, rows, schemas and loads than the plain statements have, beside hand-routed HikariCP. */
@NullMarked
package dev.ringshard.benchmarks.inputs;

import org.jspecify.annotations.NullMarked;
