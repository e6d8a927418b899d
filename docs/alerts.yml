# Prometheus alert rules for Ringshard. docs/monitoring.md describes the meters.
# With several clusters in one Prometheus, add the label that tells them apart to each "by".
groups:
  - name: ringshard
    rules:
      - alert: RingshardShardDown
        expr: min by (shard) (ringshard_shard_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Shard {{ $labels.shard }} does not answer
          description: Its keys fail until it is back. The ringshard health component gives the cause.

      - alert: RingshardShardFailing
        expr: >
          sum by (shard) (rate(ringshard_errors_total{kind="unavailable"}[5m]))
          / sum by (shard) (rate(ringshard_operations_total[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Shard {{ $labels.shard }} is unavailable to {{ $value | humanizePercentage }} of its operations
          description: Look at its connections, its disk and memory, and at the pools.

      - alert: RingshardTransactionsInDoubt
        expr: max by (shard) (ringshard_transactions_in_doubt) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Transactions are in doubt on shard {{ $labels.shard }}
          description: They hold their locks until they are resolved, which needs home.

      - alert: RingshardSequenceBlockNotRenewed
        expr: max by (shard, sequence) (ringshard_sequence_block_used) > 0.85
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Shard {{ $labels.shard }} has used {{ $value | humanizePercentage }} of its block of {{ $labels.sequence }}
          description: nextval fails at 100%. Renewal needs home, room in the sequence, and no long transaction that has called it.

      - alert: RingshardSequenceNearItsLimit
        expr: max by (sequence) (ringshard_sequence_allocated) > 0.75
        labels: { severity: warning }
        annotations:
          summary: Blocks have taken {{ $value | humanizePercentage }} of the values of {{ $labels.sequence }}
          description: Make the sequence and its columns bigint.

      - alert: RingshardPoolExhausted
        expr: min_over_time(hikaricp_connections_pending{pool=~"ringshard-.+"}[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Threads keep waiting for pool {{ $labels.pool }} on {{ $labels.instance }}
          description: The shard is slow, or the pool is too small.

      - alert: RingshardLeaseLost
        expr: ringshard_lease_held == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot renew its lease"
          description: It cannot reach the catalog on home. Its keyed statements are still right, and slower.

      - alert: RingshardCheckedPath
        expr: >
          sum by (instance) (rate(ringshard_routes_total{path="checked"}[5m]))
          / sum by (instance) (rate(ringshard_routes_total[5m])) > 0.2
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps checking with the shards"
          description: Its lease keeps breaking, or a job is held up. Each check costs a round trip.

      - alert: RingshardJobWaits
        expr: max(ringshard_job_waiting) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The rebalance is held up
          description: The job's waitingFor says by what.

      - alert: RingshardJobFailed
        expr: max(ringshard_job_state{state="failed"}) == 1
        labels: { severity: warning }
        annotations:
          summary: The last rebalance failed
          description: The job's error names the cause. This ends when the next job starts.

      - alert: RingshardLogGrows
        expr: max by (shard) (ringshard_log_backlog) > 1e6 and max by (shard) (deriv(ringshard_log_backlog[10m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The change log of shard {{ $labels.shard }} is long and growing
          description: The job is paused or throttled too hard, or writes outrun its drain.
