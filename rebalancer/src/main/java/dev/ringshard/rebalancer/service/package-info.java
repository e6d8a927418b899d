/** The rebalancer as a service of its own. Nothing here is loaded into an application. */
@NullMarked
package dev.ringshard.rebalancer.service;

import org.jspecify.annotations.NullMarked;
