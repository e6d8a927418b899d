package dev.ringshard.frameworks.guide;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class GuidePageTest {
    private static final Path PAGE = Path.of("../docs/existing-application.md");
    private static final Pattern EXAMPLE = Pattern.compile("^```\\w*\n(.*?)^```", Pattern.DOTALL | Pattern.MULTILINE);

    static Stream<String> examples() throws IOException {
        return EXAMPLE.matcher(Files.readString(PAGE)).results().map(example -> example.group(1));
    }

    @ParameterizedTest(name = "example {index}")
    @MethodSource("examples")
    void eachExampleIsLinesOfTheTestedApplication(String example) throws IOException {
        List<String> sources = new ArrayList<>();
        for (String folder : List.of("src/test/java/dev/ringshard/frameworks/guide", "src/test/resources/guide")) {
            try (Stream<Path> files = Files.walk(Path.of(folder))) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    sources.add("\n" + Files.readString(file));
                }
            }
        }

        // A class's members are shown without their indentation.
        List<String> spellings = List.of("\n" + example, "\n" + example.replaceAll("(?m)^(?=.)", "    "));
        assertThat(sources)
                .withFailMessage("%s has an example that is not in the code:%n%s", PAGE, example)
                .anyMatch(source -> spellings.stream().anyMatch(source::contains));
    }
}
