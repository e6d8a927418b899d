package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Assertions about starts. */
final class Starts {

    /** Every relation, trigger, function and sequence bound, and all that Ringshard stores but leases. */
    private static final String STATE = """
            SELECT c.oid::regclass::text || CASE WHEN nspname = 'ringshard' AND relkind = 'r' AND relname <> 'lease'
                       THEN query_to_xml('SELECT t::text FROM ' || c.oid::regclass || ' t', true, true, '')::text ELSE '' END
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname IN ('public', 'ringshard')
            UNION ALL SELECT nspname FROM pg_namespace
            UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger
            UNION ALL SELECT prosrc FROM pg_proc WHERE pronamespace = to_regnamespace('ringshard')
            UNION ALL SELECT s::text FROM pg_sequence s
            ORDER BY 1
            """;

    private Starts() {}

    /** Returns the refusal, after checking that it says what happened and what to do. */
    static SetupException assertRefused(App.Builder app, String problem, String action) {
        Throwable failure = catchThrowable(() -> app.start().close());
        assertThat(failure).as("the start's failure").isNotNull();
        SetupException refusal = Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .filter(SetupException.class::isInstance)
                .map(SetupException.class::cast)
                .findFirst()
                .orElseThrow(() -> new AssertionError("The start failed otherwise", failure));
        assertThat(refusal.problem()).contains(problem);
        assertThat(refusal.action()).contains(action);
        return refusal;
    }

    static void assertRefusedUnchanged(Cluster cluster, App.Builder app, String problem, String action) {
        List<String> before = cluster.everywhere(STATE);
        assertRefused(app, problem, action);
        assertThat(cluster.everywhere(STATE)).isEqualTo(before);
    }
}
