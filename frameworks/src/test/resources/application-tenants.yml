spring:
  main.web-application-type: none
  flyway.locations: classpath:tenants
  data.jdbc.repositories.enabled: false
  jpa.hibernate.ddl-auto: validate

ringshard:
  tables:
    tenants: id
    projects: tenant_id
  globally-unique: [projects_pkey]
