package dev.ringshard;

/** A shard key is null or does not convert. The message never holds the key, which is user data. */
public final class ShardKeyException extends IllegalArgumentException {

    private static final long serialVersionUID = 1;

    public ShardKeyException(String message) {
        super(message);
    }
}
