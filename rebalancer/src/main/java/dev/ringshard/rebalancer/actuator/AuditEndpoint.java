package dev.ringshard.rebalancer.actuator;

import dev.ringshard.rebalancer.repair.Audit;
import dev.ringshard.spring.Responses;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** {@code /actuator/audit}: reports all that is wrong with the cluster, and changes nothing. */
@Endpoint(id = "audit", defaultAccess = Access.READ_ONLY)
public final class AuditEndpoint {

    private final Audit audit;

    AuditEndpoint(Audit audit) {
        this.audit = audit;
    }

    @ReadOperation
    public WebEndpointResponse<Object> run() {
        return Responses.of(audit::run);
    }
}
