/** The routing DataSource, with its connections, statements and transactions. */
@NullMarked
package dev.ringshard.routing;

import org.jspecify.annotations.NullMarked;
