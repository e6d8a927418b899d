package dev.ringshard.rebalancer.actuator;

import java.util.Set;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.Show;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Who may see keys, which are user data. Exposing an endpoint is not enough for that.
 *
 * @param showValues when keys are shown
 * @param roles the roles that count as authorized. With none, any authenticated user does
 */
@ConfigurationProperties("management.endpoint.keys")
record KeyAccess(
        @DefaultValue("when-authorized") Show showValues,
        @DefaultValue Set<String> roles) {

    boolean allows(SecurityContext caller) {
        return showValues.isShown(caller, roles);
    }
}
