package dev.ringshard.rebalancer.dashboard;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.web.servlet.HandlerInterceptor;

/**
 * Tells the page the CSRF token of the filter chain that guards an endpoint, when it asks that endpoint for it. The
 * answer is in headers, which another origin cannot read even where it may read bodies.
 */
final class CsrfTokens implements HandlerInterceptor {

    @Override
    public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
        if (request.getHeader("Ringshard-Csrf") != null
                && request.getAttribute(CsrfToken.class.getName()) instanceof CsrfToken token) {
            response.setHeader("Ringshard-Csrf-Header", token.getHeaderName());
            response.setHeader("Ringshard-Csrf-Token", token.getToken());
        }
        return true;
    }
}
