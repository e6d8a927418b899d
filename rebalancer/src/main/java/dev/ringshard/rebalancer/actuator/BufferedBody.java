package dev.ringshard.rebalancer.actuator;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpInputMessage;

/** A request whose body an advice has read, for the converter to read again. */
final class BufferedBody implements HttpInputMessage {

    private final HttpHeaders headers;
    private final byte[] body;

    BufferedBody(HttpHeaders headers, byte[] body) {
        this.headers = headers;
        this.body = body.clone();
    }

    @Override
    public InputStream getBody() {
        return new ByteArrayInputStream(body);
    }

    @Override
    public HttpHeaders getHeaders() {
        return headers;
    }
}
