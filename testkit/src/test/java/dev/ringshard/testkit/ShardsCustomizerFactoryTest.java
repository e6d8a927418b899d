package dev.ringshard.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextCustomizer;

class ShardsCustomizerFactoryTest {

    @AutoConfigureShards(2)
    private static final class TwoShards {}

    @Test
    void aDatabaseThatIsNotReplacedIsRefusedAndNoServerIsLeftRunning() {
        ContextCustomizer customizer =
                new ShardsCustomizerFactory().createContextCustomizer(TwoShards.class, List.of());
        List<ProcessHandle> before = ProcessHandle.current().children().toList();

        for (String name : List.of("ringshard.shards.s2.url", "spring.flyway.url")) {
            GenericApplicationContext context = new GenericApplicationContext();
            context.getEnvironment()
                    .getPropertySources()
                    .addFirst(
                            new MapPropertySource("own", Map.of("ringshard.shards.s1.url", "replaced", name, "kept")));

            assertThatThrownBy(() -> customizer.customizeContext(context, null))
                    .hasMessageStartingWith(name + " names a database");
        }

        assertThat(ProcessHandle.current().children().filter(child -> !before.contains(child)))
                .isEmpty();
    }
}
