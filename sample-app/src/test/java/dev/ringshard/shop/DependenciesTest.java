package dev.ringshard.shop;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.util.ClassUtils;

class DependenciesTest {

    @Test
    void embeddingTheRebalancerBringsNoSpringSecurity() {
        assertThat(ClassUtils.isPresent("dev.ringshard.rebalancer.job.Rebalancer", null))
                .isTrue();
        assertThat(ClassUtils.isPresent("org.springframework.security.core.Authentication", null))
                .isFalse();
    }
}
