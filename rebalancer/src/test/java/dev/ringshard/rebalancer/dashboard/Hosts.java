package dev.ringshard.rebalancer.dashboard;

import dev.ringshard.rebalancer.actuator.WebApp;
import dev.ringshard.rebalancer.service.ServiceApp;
import dev.ringshard.testkit.Database;
import jakarta.servlet.Filter;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.security.autoconfigure.actuate.web.servlet.EndpointRequest;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.CsrfConfigurer;
import org.springframework.security.config.http.SessionCreationPolicy;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.csrf.CookieCsrfTokenRepository;
import org.springframework.security.web.session.DisableEncodeUrlFilter;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.util.WebUtils;

/** The kinds of process that serve the dashboard. */
final class Hosts {

    static final String USER = "ops";
    static final String PASSWORD = "operators-password";

    /** Every POST that any of them has answered. */
    static final List<Post> POSTS = new CopyOnWriteArrayList<>();

    record Post(int status, boolean hadCredentials) {}

    private static final Filter RECORDER = (in, out, chain) -> {
        HttpServletRequest request = (HttpServletRequest) in;
        chain.doFilter(in, out);
        if (request.getMethod().equals("POST")) {
            POSTS.add(new Post(
                    ((HttpServletResponse) out).getStatus(),
                    request.getHeader("Authorization") != null || request.getRequestedSessionId() != null));
        }
    };

    private static final String MIGRATIONS =
            "spring.flyway.locations=classpath:dev/ringshard/rebalancer/dashboard/migration";
    private static final List<String> LOGIN =
            List.of("spring.security.user.name=" + USER, "spring.security.user.password=" + PASSWORD);
    private static final List<String> WRITABLE = List.of(
            MIGRATIONS,
            "management.endpoint.shards.access=unrestricted",
            "management.endpoint.rebalance.access=unrestricted");

    private Hosts() {}

    static WebApp service(Database home) {
        return ServiceApp.start(home, settings(LOGIN, "spring.main.sources=" + Recorded.class.getName()));
    }

    /** No Spring Security, paths of its own, and everything that lets another site's requests through. */
    static WebApp open(Database home) {
        return WebApp.embedding(
                home,
                settings(
                        WRITABLE,
                        "spring.application.name=<i>shop</i>",
                        "spring.main.sources=" + Recorded.class.getName() + "," + OpenToAll.class.getName(),
                        "spring.mvc.hiddenmethod.filter.enabled=true",
                        "ringshard.lease=2s",
                        "server.servlet.context-path=/shop",
                        "management.endpoints.web.base-path=/ops",
                        "management.endpoints.web.path-mapping.shards=databases/all"));
    }

    /** Spring Security of its own with CSRF protection, and the actuator on another port. */
    static WebApp secured(Database home) {
        return WebApp.start(
                new SpringApplication(Secured.class),
                home,
                settings(
                        Stream.concat(WRITABLE.stream(), LOGIN.stream()).toList(),
                        "ringshard.tables.customers=id",
                        "spring.main.banner-mode=off",
                        "management.endpoints.web.exposure.include=ring,shards,rebalance,keys",
                        "management.server.address=127.0.0.1",
                        "management.server.port=0",
                        "management.server.base-path=/admin"));
    }

    static WebApp readOnly(Database home) {
        return WebApp.embedding(home, MIGRATIONS, "management.endpoints.web.exposure.include=shards,rebalance,keys");
    }

    static String url(WebApp app, String path) {
        var environment = app.context().getEnvironment();
        return "http://127.0.0.1:"
                + environment.getProperty("local.management.port", environment.getProperty("local.server.port")) + path;
    }

    private static String[] settings(List<String> common, String... more) {
        return Stream.concat(common.stream(), Stream.of(more)).toArray(String[]::new);
    }

    static class Recorded {
        @Bean
        FilterRegistrationBean<Filter> recorder() {
            FilterRegistrationBean<Filter> registration = new FilterRegistrationBean<>(RECORDER);
            registration.setOrder(Ordered.HIGHEST_PRECEDENCE);
            return registration;
        }
    }

    static class OpenToAll {
        @Bean
        CorsFilter cors() {
            CorsConfiguration all = new CorsConfiguration();
            all.addAllowedOriginPattern("*");
            all.addAllowedMethod("*");
            all.addAllowedHeader("*");
            all.setAllowCredentials(true);
            return new CorsFilter(request -> all);
        }
    }

    /** A cookie "style" chooses how the endpoints are protected. The page itself is always under the last chain. */
    @EnableAutoConfiguration
    static class Secured {

        @Bean
        @Order(1)
        SecurityFilterChain spa(HttpSecurity http) {
            return endpoints(http, "spa").csrf(CsrfConfigurer::spa).build();
        }

        @Bean
        @Order(2)
        SecurityFilterChain cookie(HttpSecurity http) {
            return endpoints(http, "cookie")
                    .csrf(csrf -> csrf.csrfTokenRepository(CookieCsrfTokenRepository.withHttpOnlyFalse()))
                    .build();
        }

        @Bean
        @Order(3)
        SecurityFilterChain stateless(HttpSecurity http) {
            return endpoints(http, "stateless")
                    .httpBasic(Customizer.withDefaults())
                    .sessionManagement(sessions -> sessions.sessionCreationPolicy(SessionCreationPolicy.STATELESS))
                    .build();
        }

        @Bean
        @Order(4)
        SecurityFilterChain session(HttpSecurity http) {
            return http.addFilterBefore(RECORDER, DisableEncodeUrlFilter.class)
                    .authorizeHttpRequests(requests -> requests.requestMatchers(EndpointRequest.to("keys"))
                            .hasRole("AUDITOR")
                            .anyRequest()
                            .authenticated())
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        private static HttpSecurity endpoints(HttpSecurity http, String style) {
            return http.securityMatcher(request -> {
                        Cookie cookie = WebUtils.getCookie(request, "style");
                        return cookie != null
                                && cookie.getValue().equals(style)
                                && request.getRequestURI().contains("/actuator/");
                    })
                    .authorizeHttpRequests(requests -> requests.anyRequest().authenticated());
        }
    }
}
