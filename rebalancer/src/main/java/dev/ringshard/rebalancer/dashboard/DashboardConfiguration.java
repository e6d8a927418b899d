package dev.ringshard.rebalancer.dashboard;

import org.springframework.boot.actuate.autoconfigure.endpoint.web.WebEndpointProperties;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextConfiguration;
import org.springframework.boot.actuate.endpoint.web.WebEndpointsSupplier;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.web.servlet.handler.MappedInterceptor;
import org.springframework.web.servlet.handler.SimpleUrlHandlerMapping;

/** Puts the dashboard on whichever port the actuator has, so that the page and its endpoints share an origin. */
@ManagementContextConfiguration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
@ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
@ConditionalOnBooleanProperty(name = "management.ringshard.dashboard.enabled", matchIfMissing = true)
public final class DashboardConfiguration {

    /** Before the actuator, whose base path may be /ringshard too, and before an application's catch-all. */
    private static final int ORDER = -101;

    @Bean
    @ConditionalOnBean(WebEndpointsSupplier.class)
    SimpleUrlHandlerMapping ringshardDashboard(WebEndpointProperties properties, WebEndpointsSupplier endpoints) {
        return new SimpleUrlHandlerMapping(
                PageFiles.byPath(PageSettings.of(properties.getBasePath(), endpoints.getEndpoints())), ORDER);
    }

    @Bean
    @ConditionalOnBean(WebEndpointsSupplier.class)
    @ConditionalOnClass(name = "org.springframework.security.web.csrf.CsrfToken")
    MappedInterceptor ringshardCsrfTokens(WebEndpointProperties properties) {
        return new MappedInterceptor(new String[] {properties.getBasePath() + "/**"}, new CsrfTokens());
    }
}
