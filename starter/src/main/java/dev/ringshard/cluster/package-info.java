/** Changes to the cluster as a whole: its first start, deployments, new shards and the end of moves. */
@NullMarked
package dev.ringshard.cluster;

import org.jspecify.annotations.NullMarked;
