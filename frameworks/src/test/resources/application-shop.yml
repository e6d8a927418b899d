spring:
  flyway.locations: classpath:shop
  # Every scenario of a class runs at once, and some of them hold two connections.
  datasource.hikari.maximum-pool-size: 30
  task.execution.pool.core-size: 1
  jpa:
    open-in-view: true
    hibernate.ddl-auto: validate
    properties.hibernate.jdbc.batch_size: 25

mybatis.configuration.map-underscore-to-camel-case: true

ringshard:
  tables:
    customers: id
    customer_tags: customer_id
    orders: customer_id
    order_items: customer_id
    sellers: id
    members: id
    member_addresses: member_id
    tickets: customer_id
    ticket_replies: customer_id
    notes: customer_id
    balances: customer_id
  reference-tables: [regions]
  globally-unique: [customers_email_key, orders_pkey, order_items_pkey]
