package dev.ringshard.rebalancer.actuator;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.JobSurvey;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.spring.PolledGauges;
import dev.ringshard.spring.PolledGauges.Series;
import dev.ringshard.spring.RingshardProperties;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;

/** The gauges of the newest job. They come from the catalog, so every rebalancer shows them, and a crash resets none. */
@AutoConfiguration(after = RebalancerAutoConfiguration.class)
@ConditionalOnClass(MeterBinder.class)
@ConditionalOnBean(Rebalancer.class)
@ConditionalOnBooleanProperty(name = PolledGauges.ENABLED, matchIfMissing = true)
public final class JobMetersAutoConfiguration {

    private static final Series STATE =
            new Series("ringshard.job.state", null, "1 for the newest job's state, and 0 for the others");
    private static final Series PROGRESS =
            new Series("ringshard.job.progress", null, "How far the newest job is, from 0 to 1");
    private static final Series WAITING =
            new Series("ringshard.job.waiting", null, "1 while something holds the job up");
    private static final Series ROWS =
            new Series("ringshard.job.rows.copied", null, "Rows that the newest job has copied");
    private static final Series BYTES =
            new Series("ringshard.job.copied", "bytes", "Bytes that the newest job has copied");
    private static final Series PAUSE = new Series(
            "ringshard.job.longest.pause", "seconds", "The longest that the newest job made moving keys wait");
    private static final Series BACKLOG =
            new Series("ringshard.log.backlog", null, "Logged writes on the shard that are not drained yet");

    @Bean
    PolledGauges ringshardJobMeters(Connector connector, RingshardProperties properties) {
        return new PolledGauges(properties.lease(), () -> valuesOf(JobSurvey.take(connector)));
    }

    private static Map<Series, Number> valuesOf(JobSurvey survey) {
        Map<Series, Number> values = new HashMap<>();
        survey.backlog().forEach((shard, writes) -> values.put(BACKLOG.tagged("shard", shard), writes));
        Job job = survey.job();
        for (Job.State state : Job.State.values()) {
            values.put(
                    STATE.tagged("state", state.name().toLowerCase(Locale.ROOT)),
                    job != null && job.state() == state ? 1 : 0);
        }
        values.put(WAITING, job != null && job.waitingFor() != null ? 1 : 0);
        if (job != null) {
            values.put(PROGRESS, job.percent() / 100);
            values.put(ROWS, job.rowsCopied());
            values.put(BYTES, job.bytesCopied());
            values.put(PAUSE, job.longestPauseMillis() / 1000);
        }
        return values;
    }
}
