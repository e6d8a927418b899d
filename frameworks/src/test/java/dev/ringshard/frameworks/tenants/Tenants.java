package dev.ringshard.frameworks.tenants;

import org.springframework.boot.autoconfigure.SpringBootApplication;

/** An application whose keys are UUIDs, which need a cluster of their own. */
@SpringBootApplication
class Tenants {}
