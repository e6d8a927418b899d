/** Each way to give a key, through each framework, beside that framework on hand-routed pools. */
@NullMarked
package dev.ringshard.benchmarks.frameworks;

import org.jspecify.annotations.NullMarked;
