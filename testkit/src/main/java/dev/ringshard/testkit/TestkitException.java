package dev.ringshard.testkit;

/** A server could not be started, or refused a statement. */
public final class TestkitException extends RuntimeException {

    private static final long serialVersionUID = 1;

    TestkitException(String message) {
        super(message);
    }

    TestkitException(String message, Throwable cause) {
        super(message + ": " + cause.getMessage(), cause);
    }
}
