ringshard:
  tables:
    customers: id
    orders: customer_id
    order_items: customer_id
  globally-unique: [orders_pkey]
---
management:
  endpoints.web.exposure.include: health, ring, shards, rebalance
  endpoint.shards.access: unrestricted
  endpoint.rebalance.access: unrestricted
---
spring:
  flyway.locations: classpath:guide/migrations
  data.jdbc.repositories.enabled: false
  jpa.hibernate.ddl-auto: validate
  jpa.open-in-view: true
