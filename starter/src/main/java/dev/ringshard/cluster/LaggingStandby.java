package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A standby that is not known to have a shard's writes.
 *
 * @param name {@code <shard>/<listed URL>}, {@code <shard>/slot/<slot name>} or {@code <shard>/connection/<application name>}
 * @param reason what is known of it
 */
public record LaggingStandby(String name, String reason) {

    private static final Pattern NAME = Pattern.compile("[\\w-]+/(?:jdbc:postgresql:|slot/|connection/)\\S*");

    /** Reads the request field {@code skipStandbys}: names that are separated by white space. */
    public static Set<String> parseNames(@Nullable String text) {
        if (text == null) {
            return Set.of();
        }
        Set<String> names = Set.copyOf(List.of(text.strip().split("\\s+", -1)));
        if (!names.stream().allMatch(NAME.asMatchPredicate())) {
            throw new SetupException(
                    "skipStandbys is not a list of standbys' names.",
                    "Copy them from the message that waits for them, as in \"s1/slot/db1b s1/connection/walreceiver\".");
        }
        return names;
    }

    /** Returns the object of "waits for", and the JSON field that {@code request} needs to skip {@code standbys}. */
    public static String describeWait(List<LaggingStandby> standbys, String request) {
        return "%s to receive the move. A standby that is promoted without it loses the moved rows. To continue regardless, send \"skipStandbys\": \"%s\" in %s"
                .formatted(
                        standbys.stream()
                                .map(standby -> "standby " + standby.name + " (" + standby.reason + ")")
                                .collect(Collectors.joining(" and ")),
                        standbys.stream().map(LaggingStandby::name).collect(Collectors.joining(" ")),
                        request);
    }
}
