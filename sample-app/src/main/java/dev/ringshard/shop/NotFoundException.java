package dev.ringshard.shop;

import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;

public final class NotFoundException extends ResponseStatusException {

    private static final long serialVersionUID = 1;

    public NotFoundException(String kind, long id) {
        super(HttpStatus.NOT_FOUND, "There is no " + kind + " " + id);
    }
}
