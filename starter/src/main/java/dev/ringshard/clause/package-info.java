/** Cuts a statement into its clauses. Expressions stay as the words that the user wrote, so all of PostgreSQL's syntax passes through. */
@NullMarked
package dev.ringshard.clause;

import org.jspecify.annotations.NullMarked;
