# Alert rules for the metrics of `kafka status --prometheus`. Name this file under rule_files in prometheus.yml.
# Any number of hosts may publish the same cluster: each rule but the first fires once for it.
groups:
  - name: kafka-reassign
    rules:
      - alert: KafkaClusterUnreachable
        expr: kafka_status_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the cluster at {{ $labels.bootstrap }}: {{ $labels.error }}."
          command: kafka status --verbose

      - alert: KafkaQuorumLost
        expr: max by (cluster_id) (kafka_status_quorum_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.cluster_id }} has no active controller."
          command: kafka status

      - alert: KafkaPartitionsUnavailable
        expr: max by (cluster_id, kind) (kafka_status_findings{kind=~"offline_partitions|under_min_isr"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions of cluster {{ $labels.cluster_id }} refuse writes: {{ $labels.kind }}."
          command: kafka status --verbose

      - alert: KafkaUnderReplicated
        expr: max by (cluster_id) (kafka_status_findings{kind="under_replicated"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} partitions of cluster {{ $labels.cluster_id }} are under-replicated."
          command: kafka status --verbose

      - alert: KafkaBrokerDown
        expr: >-
          max by (cluster_id, broker) (kafka_status_broker_up) == 0
          and max by (cluster_id, broker) (kafka_status_broker_replicas) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Broker {{ $labels.broker }} of cluster {{ $labels.cluster_id }} is down, and holds replicas."
          command: "kafka reassign --remove {{ $labels.broker }} --dry-run"

      - alert: KafkaLogDirOffline
        expr: max by (cluster_id, broker, path) (kafka_status_log_dir_offline) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.path }} of broker {{ $labels.broker }} in cluster {{ $labels.cluster_id }} has failed."
          command: kafka status

      - alert: KafkaDiskFull
        expr: max by (cluster_id) (kafka_status_findings{kind="full_disks"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} disks of cluster {{ $labels.cluster_id }} have under 5% free."
          command: kafka reassign --bytes-only --dry-run

      - alert: KafkaDiskFilling
        expr: max by (cluster_id) (kafka_status_findings{kind="filling_disks"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} disks of cluster {{ $labels.cluster_id }} have less free than they should."
          command: kafka capacity

      - alert: KafkaBrokerSlow
        expr: avg by (cluster_id, broker) (avg_over_time(kafka_status_broker_slow[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Broker {{ $labels.broker }} of cluster {{ $labels.cluster_id }} makes writes wait."
          command: "kafka top --broker {{ $labels.broker }}"

      - alert: KafkaReassignmentBlocked
        expr: max by (cluster_id) (kafka_status_findings{kind="blocked_moves"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} reassignments in cluster {{ $labels.cluster_id }} cannot advance."
          command: kafka verify

      # The average keeps it firing across the healer's next try.
      - alert: KafkaHealerNeedsPerson
        expr: max by (cluster_id) (avg_over_time(kafka_status_heal_needs_person[5m])) > 0.5
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "kafka heal cannot mend something in cluster {{ $labels.cluster_id }}."
          command: kafka heal --dry-run

      # A host publishes the time of its own healer. The next two need `kafka status` to run where `kafka heal` does.
      - alert: KafkaHealerStopped
        expr: time() - max by (cluster_id) (kafka_status_heal_last_observed_timestamp_seconds) > 600
        labels: {severity: critical}
        annotations:
          summary: "No healer has observed cluster {{ $labels.cluster_id }} for {{ $value | humanizeDuration }}."
          command: systemctl status kafka-heal.timer kafka-heal.service

      - alert: KafkaHealerMissing
        expr: >-
          count by (cluster_id) (kafka_status_heal_needs_person)
          unless count by (cluster_id) (kafka_status_heal_last_observed_timestamp_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The policy of cluster {{ $labels.cluster_id }} allows healing, and no host reports a healer."
          command: sudo systemctl enable --now kafka-heal.timer
