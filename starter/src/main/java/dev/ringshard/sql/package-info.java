/** Reads a statement's text to learn what it touches. It uses no connection. */
@NullMarked
package dev.ringshard.sql;

import org.jspecify.annotations.NullMarked;
