package dev.ringshard.rebalancer.actuator;

import dev.ringshard.SetupException;
import dev.ringshard.cluster.LaggingStandby;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.placement.Algorithm;
import dev.ringshard.rebalancer.placement.Measure;
import dev.ringshard.rebalancer.placement.Request;
import dev.ringshard.spring.Responses;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** {@code /actuator/rebalance}: previews, starts, shows, steers and cancels jobs. */
@Endpoint(id = "rebalance", defaultAccess = Access.READ_ONLY)
public final class RebalanceEndpoint {

    private static final int CONFLICT = 409;
    private static final String THROTTLE = "maxMegabytesPerSecond";

    private final JobDesk desk;
    private final KeyAccess keys;

    RebalanceEndpoint(JobDesk desk, KeyAccess keys) {
        this.keys = keys;
        this.desk = desk;
    }

    @ReadOperation
    public WebEndpointResponse<Object> list(@Nullable String limit) {
        return respond(() -> desk.list(Fields.wholeNumber("limit", limit)));
    }

    @ReadOperation
    public WebEndpointResponse<Object> job(@Selector String id, @Nullable String ranges) {
        return respondWithJob(id, job -> showing(ranges).find(job));
    }

    @WriteOperation
    public WebEndpointResponse<Object> start(
            SecurityContext caller,
            @Nullable String dryRun,
            @Nullable String placement,
            @Nullable String maxMegabytesPerSecond,
            @Nullable String vnodes,
            @Nullable String epsilon,
            @Nullable String by,
            @Nullable String slots,
            @Nullable String ranges) {
        return respond(() -> {
            Double throttle = Fields.number(THROTTLE, maxMegabytesPerSecond);
            boolean dry = Fields.isSet("dryRun", dryRun);
            boolean compares = placement != null && placement.strip().equalsIgnoreCase("all");
            if (compares && !dry) {
                throw new SetupException("Only a dry run can compare all placements.", "Add \"dryRun\": true.");
            }
            Request request = new Request(
                    placement == null || compares ? null : Algorithm.named(placement),
                    Fields.wholeNumber("vnodes", vnodes),
                    Fields.number("epsilon", epsilon),
                    by == null ? null : Measure.named(by),
                    slots);
            JobDesk served = showing(ranges).namingKeys(keys.allows(caller));
            if (compares) {
                return served.compare(request);
            }
            return dry ? served.preview(request, throttle) : served.start(request, throttle);
        });
    }

    @WriteOperation
    public WebEndpointResponse<Object> steer(
            @Selector String id,
            @Nullable String paused,
            @Nullable String maxMegabytesPerSecond,
            @Nullable String skipStandbys) {
        return respondWithJob(id, job -> {
            if (paused == null && maxMegabytesPerSecond == null && skipStandbys == null) {
                throw new SetupException(
                        "The request has neither paused nor " + THROTTLE + " nor skipStandbys.",
                        "Send JSON such as {\"paused\": true}.");
            }
            return desk.steer(
                    job,
                    Fields.flag("paused", paused),
                    Fields.number(THROTTLE, maxMegabytesPerSecond),
                    LaggingStandby.parseNames(skipStandbys));
        });
    }

    @DeleteOperation
    public WebEndpointResponse<Object> cancel(@Selector String id) {
        return respondWithJob(id, desk::cancel);
    }

    private JobDesk showing(@Nullable String ranges) {
        return desk.showingRanges(Fields.isSet("ranges", ranges));
    }

    private static WebEndpointResponse<Object> respondWithJob(String id, LongFunction<Optional<Job>> action) {
        return respond(() -> (id.matches("[0-9]{1,18}") ? action.apply(Long.parseLong(id)) : Optional.<Job>empty())
                .orElseThrow(() -> new Responses.Failure(WebEndpointResponse.STATUS_NOT_FOUND, "No job has that id.")));
    }

    static WebEndpointResponse<Object> respond(Supplier<Object> answer) {
        return Responses.of(() -> {
            try {
                return answer.get();
            } catch (JobDesk.Conflict e) {
                throw new Responses.Failure(CONFLICT, String.valueOf(e.getMessage()));
            }
        });
    }
}
