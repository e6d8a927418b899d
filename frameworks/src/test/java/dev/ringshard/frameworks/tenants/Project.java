package dev.ringshard.frameworks.tenants;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.Table;
import java.util.UUID;

@Entity
@Table(name = "projects")
class Project {
    @Id
    @GeneratedValue
    UUID id;

    @ManyToOne(optional = false)
    Tenant tenant;

    String name;
}
