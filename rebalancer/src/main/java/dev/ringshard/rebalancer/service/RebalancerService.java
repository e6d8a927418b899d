package dev.ringshard.rebalancer.service;

import dev.ringshard.SetupException;
import dev.ringshard.spring.RoutingAutoConfiguration;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.flyway.autoconfigure.FlywayAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.security.autoconfigure.actuate.web.servlet.EndpointRequest;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.http.SessionCreationPolicy;
import org.springframework.security.web.SecurityFilterChain;

/**
 * The rebalancer and its endpoints behind HTTP Basic. It routes nothing and migrates nothing. It is not marked as a
 * component, so that no application's component scan can pick it up.
 */
@EnableAutoConfiguration(
        exclude = {RoutingAutoConfiguration.class, DataSourceAutoConfiguration.class, FlywayAutoConfiguration.class})
public final class RebalancerService {

    private RebalancerService() {}

    public static void main(String[] arguments) {
        List<String> remaining = new ArrayList<>(List.of(arguments));
        List<String> commands =
                remaining.stream().filter(argument -> !argument.startsWith("-")).toList();
        if (commands.isEmpty()) {
            application().run(arguments);
        } else if (remaining.remove(ForkCommand.NAME)) {
            System.exit(ForkCommand.run(remaining, System.out, System.err));
        } else {
            System.err.println("Unknown command. Give fork, or no command to run the service.");
            System.exit(2);
        }
    }

    static SpringApplication application() {
        SpringApplication application = new SpringApplication(RebalancerService.class);
        application.setDefaultProperties(Map.of(
                "spring.application.name",
                "ringshard-rebalancer",
                "spring.main.banner-mode",
                "off",
                "management.endpoints.web.exposure.include",
                "health,ring,shards,rebalance,keys,audit,catalog,prometheus",
                "management.endpoint.health.show-details",
                "when-authorized",
                "management.endpoint.catalog.access",
                "unrestricted",
                "management.endpoint.keys.access",
                "unrestricted",
                "management.endpoint.shards.access",
                "unrestricted",
                "management.endpoint.rebalance.access",
                "unrestricted"));
        application.addInitializers(context -> requireCredentials(context.getEnvironment()));
        return application;
    }

    private static void requireCredentials(Environment environment) {
        for (String property : List.of("spring.security.user.name", "spring.security.user.password")) {
            // Read as Spring Security reads it. Environment would fail on a "${" in a password, and quote it.
            if (Binder.get(environment).bind(property, String.class).orElse("").isBlank()) {
                throw new SetupException(
                        "The rebalancer service has no credentials: " + property + " is not set.",
                        "Set spring.security.user.name and spring.security.user.password. Every request must carry them, as HTTP Basic.");
            }
        }
    }

    @Bean
    SecurityFilterChain security(HttpSecurity http) {
        return http.authorizeHttpRequests(requests -> requests.dispatcherTypeMatchers(DispatcherType.ERROR)
                        .permitAll()
                        .requestMatchers(EndpointRequest.to("health"))
                        .permitAll()
                        .anyRequest()
                        .authenticated())
                .httpBasic(Customizer.withDefaults())
                .sessionManagement(sessions -> sessions.sessionCreationPolicy(SessionCreationPolicy.STATELESS))
                .csrf(csrf -> csrf.ignoringRequestMatchers(RebalancerService::cannotBeForged)
                        // No token is handed out, since that would start a session.
                        .csrfTokenRequestHandler((request, response, token) -> {}))
                .build();
    }

    /** A browser names the origin of every POST, and sends JSON to another site only if that site allows it. */
    private static boolean cannotBeForged(HttpServletRequest request) {
        String type = request.getContentType();
        return request.getHeader("Origin") == null || (type != null && type.startsWith("application/json"));
    }
}
