/** Plans a statement that is about many keys: what each shard does, and how their rows become one answer. It opens no connection. */
@NullMarked
package dev.ringshard.fanout;

import org.jspecify.annotations.NullMarked;
