package dev.ringshard.router;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Collections;
import org.junit.jupiter.api.Test;

class TrafficSamplerTest {

    private final TrafficSampler sampler = new TrafficSampler();
    private final Key.Token[] keys = {new Key.Token(1, "one"), new Key.Token(2, "two")};

    @Test
    void lightTrafficIsCountedExactlyAndRoutingsOwnWorkNotAtAll() {
        send(100);
        sampler.count(new Key.Token(3));

        TrafficSampler.Window window = sampler.drain();

        assertThat(window.weight()).isOne();
        assertThat(window.keys()).hasSize(100).containsOnly(keys);
        assertThat(sampler.drain().keys()).isEmpty();
    }

    /** The margin is over six standard deviations. */
    @Test
    void heavyTrafficIsEstimatedInFixedMemoryAndTheRateRecoversAfterIt() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        send(1);
        long allocated = threads.getCurrentThreadAllocatedBytes();
        send(1_000_000);
        allocated = threads.getCurrentThreadAllocatedBytes() - allocated;

        TrafficSampler.Window window = sampler.drain();

        assertThat(allocated).isLessThan(10_000);
        assertThat(window.keys()).hasSizeLessThanOrEqualTo(TrafficSampler.CAPACITY);
        assertThat(Collections.frequency(window.keys(), keys[1]) * window.weight())
                .isCloseTo(500_000, withinPercentage(20));
        sampler.drain();
        send(10);
        assertThat(sampler.drain().keys()).hasSize(10);
    }

    private void send(int statements) {
        for (int i = 0; i < statements; i++) {
            sampler.count(keys[i % 2]);
        }
    }
}
