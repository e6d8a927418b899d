package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.ringshard.spring.RingshardProperties;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;

class MetadataTest {

    @Test
    void anIdeFindsEveryPropertyWithADescription() throws IOException {
        URL classes =
                RingshardProperties.class.getProtectionDomain().getCodeSource().getLocation();
        try (InputStream metadata = URI.create(classes + "META-INF/spring-configuration-metadata.json")
                .toURL()
                .openStream()) {
            List<String> described = JsonPath.read(metadata, "$.properties[?(@.description)].name");
            assertThat(described)
                    .contains("management.health.ringshard.enabled")
                    .containsAll(Arrays.stream(RingshardProperties.class.getRecordComponents())
                            .map(property -> "ringshard." + DataObjectPropertyName.toDashedForm(property.getName()))
                            .toList());
        }
    }
}
