# The home database comes from the environment: SPRING_DATASOURCE_URL, _USERNAME and _PASSWORD.
spring:
  application.name: shop
  mvc.problemdetails.enabled: true

# A customer's rows all live on one shard. Products are not named here, so they stay on home.
ringshard:
  tables:
    customers: id
    orders: customer_id
    order_items: customer_id

# Read-only as it stands. To add shards, set management.endpoint.shards.access and
# management.endpoint.rebalance.access to "unrestricted", where only operators can reach the actuator.
management:
  endpoints.web.exposure.include: health, ring, shards, rebalance, keys, prometheus
