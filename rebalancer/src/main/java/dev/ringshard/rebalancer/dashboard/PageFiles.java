package dev.ringshard.rebalancer.dashboard;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.http.HttpHeaders;
import org.springframework.util.DigestUtils;
import org.springframework.util.StringUtils;
import org.springframework.web.HttpRequestHandler;
import org.springframework.web.context.request.ServletWebRequest;
import tools.jackson.databind.json.JsonMapper;

/** The page's files, each under a fixed path and with the headers that confine it. */
final class PageFiles {

    private static final String ROOT = "/ringshard";
    private static final String FOLDER = "classpath*:dev/ringshard/rebalancer/dashboard/page/*.*";

    /** Trusted Types with no policy make the browser refuse to parse any string as markup. */
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
            + " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
            + " require-trusted-types-for 'script'; trusted-types 'none'";

    private static final Map<String, String> TYPES = Map.of(
            "html", "text/html;charset=UTF-8",
            "css", "text/css;charset=UTF-8",
            "js", "text/javascript;charset=UTF-8",
            "json", "application/json",
            "svg", "image/svg+xml");

    private PageFiles() {}

    static Map<String, HttpRequestHandler> byPath(PageSettings settings) {
        Map<String, HttpRequestHandler> handlers = new HashMap<>();
        try {
            for (Resource file :
                    new PathMatchingResourcePatternResolver(PageFiles.class.getClassLoader()).getResources(FOLDER)) {
                String name = requireNonNull(file.getFilename());
                handlers.put(
                        name.equals("index.html") ? ROOT : ROOT + "/" + name,
                        serving(name, file.getContentAsByteArray()));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        handlers.put(
                ROOT + "/settings.json",
                serving("settings.json", JsonMapper.shared().writeValueAsBytes(settings)));
        // The page's relative addresses need the path without the slash.
        handlers.put(ROOT + "/", (request, response) -> {
            response.setStatus(HttpServletResponse.SC_FOUND);
            response.setHeader(HttpHeaders.LOCATION, ".." + ROOT);
        });
        return handlers;
    }

    private static HttpRequestHandler serving(String name, byte[] content) {
        String type = TYPES.getOrDefault(StringUtils.getFilenameExtension(name), "application/octet-stream");
        String version = DigestUtils.md5DigestAsHex(content);
        return (request, response) -> {
            if (!request.getMethod().matches("GET|HEAD")) {
                response.setStatus(HttpServletResponse.SC_METHOD_NOT_ALLOWED);
                response.setHeader(HttpHeaders.ALLOW, "GET, HEAD");
                return;
            }
            response.setHeader("Content-Security-Policy", POLICY);
            response.setHeader("X-Frame-Options", "DENY");
            response.setHeader("X-Content-Type-Options", "nosniff");
            response.setHeader(HttpHeaders.CACHE_CONTROL, "no-cache");
            if (!new ServletWebRequest(request, response).checkNotModified(version)) {
                response.setContentType(type);
                response.getOutputStream().write(content);
            }
        };
    }
}
