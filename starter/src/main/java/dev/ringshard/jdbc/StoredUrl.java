package dev.ringshard.jdbc;

import java.util.List;
import java.util.stream.Stream;

/**
 * A shard's URL as the catalog has it: a line for the URL, and one for each address that an operator has replaced. Those
 * travel with it, so that every process can tell a configured URL that is out of date from one that is its own way there.
 */
public record StoredUrl(String url, List<String> replaced) {

    public static StoredUrl parse(String stored) {
        List<String> lines = List.of(stored.split("\n", -1));
        return new StoredUrl(lines.getFirst(), lines.subList(1, lines.size()));
    }

    public StoredUrl changedTo(ShardUrl next) {
        String address = ShardUrl.parse(url, "The url").address();
        return new StoredUrl(
                next.toString(),
                Stream.concat(replaced.stream(), Stream.of(address)).distinct().toList());
    }

    @Override
    public String toString() {
        return replaced.isEmpty() ? url : url + "\n" + String.join("\n", replaced);
    }
}
