package dev.ringshard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.jdbc.ShardUrl;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Nothing here connects. */
class StandbySettingsTest {

    private static final String A = "jdbc:postgresql://a/shop?currentSchema=x,y";
    private static final String B = "jdbc:postgresql://b/shop";
    private static final String KEY = "ringshard.shards.eu-west.standbys";
    private static final Map<String, Object> LIST = Map.of(KEY + "[0]", A, KEY + "[1]", B);

    @Test
    void aListIsTheSameHoweverItIsTypedAndComesWholeFromOneSource() {
        assertThat(standbys(LIST, Map.of())).containsExactly(A, B);
        assertThat(standbys(Map.of(KEY, A + " , " + B), Map.of())).containsExactly(A, B);
        assertThat(standbys(LIST, Map.of("RINGSHARD_SHARDS_EU_WEST_STANDBYS", B)))
                .containsExactly(B);
        assertThat(standbys(LIST, Map.of("RINGSHARD_SHARDS_EUWEST_STANDBYS_0", B)))
                .containsExactly(B);
        assertThat(standbys(Map.of(KEY, ""), Map.of())).isEmpty();
    }

    private static List<String> standbys(Map<String, Object> file, Map<String, Object> variables) {
        Map<String, Object> all = new HashMap<>(file);
        all.put("spring.datasource.url", "jdbc:postgresql://home/shop");
        StandardEnvironment environment = new StandardEnvironment();
        environment.getPropertySources().addFirst(new MapPropertySource("file", all));
        environment.getPropertySources().addFirst(new SystemEnvironmentPropertySource("variables", variables));
        RingshardProperties properties = Binder.get(environment).bindOrCreate("ringshard", RingshardProperties.class);
        return new Settings(properties, environment, null)
                .standbys().get("eu-west").stream().map(ShardUrl::toString).toList();
    }
}
