package dev.ringshard.rebalancer.job;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.rebalancer.move.Progress;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class ForecastTest {

    private static final Jobs.Orders FREE = new Jobs.Orders(false, null, false, false);
    private static final Jobs.Orders PAUSED = new Jobs.Orders(true, null, false, false);
    private static final Jobs.Orders THROTTLED = new Jobs.Orders(false, 5.0, false, false);

    private final Forecast forecast = new Forecast();

    @Test
    void whatAnEarlierAttemptDidIsNotTakenForSpeed() {
        assertThat(at(0, FREE, 0, null)).isNull();
        assertThat(at(1, FREE, 50, null)).isNull();
        assertThat(at(5, FREE, 50, null)).isNull();
        assertThat(at(11, FREE, 60, null)).isEqualTo(40);
    }

    @Test
    void pausesAndWaitsHaveNoEstimateAndDoNotSpoilTheNext() {
        at(0, FREE, 10, null);
        assertThat(at(10, FREE, 20, null)).isEqualTo(80);
        assertThat(at(500, PAUSED, 20, null)).isNull();
        assertThat(at(900, FREE, 20, "shard s1")).isNull();
        assertThat(at(910, FREE, 30, null)).isEqualTo(70);
    }

    @Test
    void aNewThrottleStartsANewMeasurement() {
        at(0, FREE, 10, null);
        at(1, FREE, 40, null);
        assertThat(at(2, THROTTLED, 49, null)).isNull();
        assertThat(at(12, THROTTLED, 50, null)).isNull();
        assertThat(at(22, THROTTLED, 51, null)).isEqualTo(490);
    }

    @Test
    void anEstimateCountsDownInASilentStepAndIsWithdrawnWhenItRunsOut() {
        at(0, FREE, 10, null);
        assertThat(at(80, FREE, 90, null)).isEqualTo(10);
        assertThat(at(86, FREE, 90, null)).isEqualTo(4);
        assertThat(at(91, FREE, 90, null)).isNull();
    }

    @Test
    void theCleanUpIsMeasuredByItself() {
        at(0, FREE, 10, null);
        at(8, FREE, 90, null);
        assertThat(at(18, FREE, 91, null)).isNull();
        assertThat(at(28, FREE, 92, null)).isEqualTo(80);
    }

    private Long at(int second, Jobs.Orders orders, double percent, String waitingFor) {
        return forecast.secondsLeft(
                Duration.ofSeconds(second).toNanos(), orders, new Progress.Report(0, 0, percent, 0, waitingFor));
    }
}
