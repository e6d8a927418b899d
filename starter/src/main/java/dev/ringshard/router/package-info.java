/** What a process knows for routing: its lease, its view of the ring, its pools and its plans. */
@NullMarked
package dev.ringshard.router;

import org.jspecify.annotations.NullMarked;
