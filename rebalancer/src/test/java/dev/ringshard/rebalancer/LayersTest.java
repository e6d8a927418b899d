package dev.ringshard.rebalancer;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** It is in this module because that sees the starter's classes too. */
class LayersTest {

    /** Each may use only those before it. */
    private static final List<String> LAYERS = Stream.of(
                    "",
                    ".ring",
                    ".jdbc",
                    ".sql",
                    ".clause",
                    ".key",
                    ".fanout",
                    ".catalog",
                    ".ownership",
                    ".commit",
                    ".schema",
                    ".cluster",
                    ".standby",
                    ".router",
                    ".routing",
                    ".spring",
                    ".rebalancer.placement",
                    ".rebalancer.plan",
                    ".rebalancer.move",
                    ".rebalancer.job",
                    ".rebalancer.repair",
                    ".rebalancer.actuator",
                    ".rebalancer.dashboard",
                    ".rebalancer.service")
            .map(name -> "dev.ringshard" + name)
            .toList();

    private static final JavaClasses MAIN = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("/testkit/"))
            .importPackages("dev.ringshard");

    @Test
    void everyClassIsInALayer() {
        classes().should().resideInAnyPackage(LAYERS.toArray(String[]::new)).check(MAIN);
    }

    @Test
    void noLayerUsesALaterOne() {
        for (int i = 1; i < LAYERS.size(); i++) {
            noClasses()
                    .that()
                    .resideInAPackage(LAYERS.get(i - 1))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(LAYERS.subList(i, LAYERS.size()).toArray(String[]::new))
                    .check(MAIN);
        }
    }

    @Test
    void theRingAndTheSqlAnalysisKnowNeitherJdbcNorSpring() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.ringshard.ring", "dev.ringshard.sql")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "java.sql..",
                        "javax.sql..",
                        "org.postgresql..",
                        "com.zaxxer..",
                        "org.springframework..",
                        "dev.ringshard.jdbc")
                .check(MAIN);
    }

    @Test
    void onlyTheOutermostLayersKnowSpringBoot() {
        noClasses()
                .that()
                .resideOutsideOfPackages(
                        "dev.ringshard.spring",
                        "..rebalancer.actuator",
                        "..rebalancer.dashboard",
                        "..rebalancer.service")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.springframework.boot..", "org.springframework.context..")
                .check(MAIN);
    }
}
