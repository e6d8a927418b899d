/** Serves the dashboard's page. All that the page shows and does goes through the actuator's endpoints. */
@NullMarked
package dev.ringshard.rebalancer.dashboard;

import org.jspecify.annotations.NullMarked;
