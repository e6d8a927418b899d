package dev.ringshard.router;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class ViewTest {

    private static View view(Lease lease, Ranges announced) {
        return new View(
                new ClusterState(
                        UUID.randomUUID(),
                        KeyFamily.INTEGER,
                        true,
                        1,
                        Ring.of("home"),
                        1,
                        1,
                        announced,
                        false,
                        Map.of(),
                        List.of()),
                lease);
    }

    @Test
    void workIsNotBegunOnAViewThatWasReplacedBeforeItWasCounted() {
        Lease lease = new Lease();
        lease.endAt(System.nanoTime() + Duration.ofHours(1).toNanos());
        View old = view(lease, Ranges.NONE);
        View announcing = view(lease, Ranges.ALL);
        Iterator<View> seen = List.of(old, announcing, announcing).iterator();

        assertThat(View.beginUnchecked(seen::next, 42)).isNull();
        assertThat(old.hasUncheckedWorkOn(Ranges.ALL)).isFalse();
    }
}
