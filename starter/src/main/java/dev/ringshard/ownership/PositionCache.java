package dev.ringshard.ownership;

import dev.ringshard.jdbc.Session;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The latest position of each shard that this process has read from home. It outlasts an outage or a restore of home. */
public final class PositionCache {
    private final Map<String, Position> positionsByShard = new ConcurrentHashMap<>();

    public void refresh(Session home) {
        new PositionStore(home)
                .readPeerPositions()
                .forEach((shard, position) -> positionsByShard.merge(
                        shard, position, (cached, read) -> read.millis() >= cached.millis() ? read : cached));
    }

    /** Throws the refusal of a shard that lacks its cached position. */
    public void requirePosition(Session shard) {
        RestoreCheck.requirePositions(shard, List.of(positionsByShard));
    }
}
