# For `promtool test rules`: each alert is quiet, and then fires once.
rule_files: [../../scripts/packaging/kafka-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kafka_status_up{instance="a",bootstrap="k:9092",error="login"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: KafkaClusterUnreachable}
      - eval_time: 6m
        alertname: KafkaClusterUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, bootstrap: "k:9092", error: login}
            exp_annotations:
              summary: "a cannot read the cluster at k:9092: login."
              command: kafka status --verbose

  - interval: 1m
    input_series:
      - {series: 'kafka_status_quorum_up{instance="a",cluster_id="c"}', values: 1x9 0x60}
    alert_rule_test:
      - {eval_time: 11m, alertname: KafkaQuorumLost}
      - eval_time: 13m
        alertname: KafkaQuorumLost
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c}
            exp_annotations:
              summary: "Cluster c has no active controller."
              command: kafka status

  - interval: 1m
    input_series:
      - {series: 'kafka_status_findings{instance="a",cluster_id="c",kind="under_min_isr"}', values: 0x9 3x60}
    alert_rule_test:
      - {eval_time: 11m, alertname: KafkaPartitionsUnavailable}
      - eval_time: 13m
        alertname: KafkaPartitionsUnavailable
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c, kind: under_min_isr}
            exp_annotations:
              summary: "3 partitions of cluster c refuse writes: under_min_isr."
              command: kafka status --verbose

  - interval: 1m
    input_series:
      - {series: 'kafka_status_findings{instance="a",cluster_id="c",kind="under_replicated"}', values: 0x9 3x60}
    alert_rule_test:
      - {eval_time: 35m, alertname: KafkaUnderReplicated}
      - eval_time: 41m
        alertname: KafkaUnderReplicated
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c}
            exp_annotations:
              summary: "3 partitions of cluster c are under-replicated."
              command: kafka status --verbose

  - interval: 1m
    input_series:
      - {series: 'kafka_status_broker_up{instance="a",cluster_id="c",broker="3"}', values: 1x9 0x60}
      - {series: 'kafka_status_broker_replicas{instance="a",cluster_id="c",broker="3"}', values: 8x70}
      - {series: 'kafka_status_broker_up{instance="a",cluster_id="c",broker="4"}', values: 0x70}
      - {series: 'kafka_status_broker_replicas{instance="a",cluster_id="c",broker="4"}', values: 0x70}
    alert_rule_test:
      - {eval_time: 18m, alertname: KafkaBrokerDown}
      - eval_time: 21m
        alertname: KafkaBrokerDown
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c, broker: "3"}
            exp_annotations:
              summary: "Broker 3 of cluster c is down, and holds replicas."
              command: kafka reassign --remove 3 --dry-run

  - interval: 1m
    input_series:
      - {series: 'kafka_status_log_dir_offline{instance="a",cluster_id="c",broker="3",path="/a"}', values: 0x9 1x60}
    alert_rule_test:
      - {eval_time: 11m, alertname: KafkaLogDirOffline}
      - eval_time: 13m
        alertname: KafkaLogDirOffline
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c, broker: "3", path: /a}
            exp_annotations:
              summary: "/a of broker 3 in cluster c has failed."
              command: kafka status

  - interval: 1m
    input_series:
      - {series: 'kafka_status_findings{instance="a",cluster_id="c",kind="full_disks"}', values: 0x9 2x60}
    alert_rule_test:
      - {eval_time: 11m, alertname: KafkaDiskFull}
      - eval_time: 13m
        alertname: KafkaDiskFull
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c}
            exp_annotations:
              summary: "2 disks of cluster c have under 5% free."
              command: kafka reassign --bytes-only --dry-run

  - interval: 1m
    input_series:
      - {series: 'kafka_status_findings{instance="a",cluster_id="c",kind="filling_disks"}', values: 0x9 2x60}
    alert_rule_test:
      - {eval_time: 35m, alertname: KafkaDiskFilling}
      - eval_time: 41m
        alertname: KafkaDiskFilling
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c}
            exp_annotations:
              summary: "2 disks of cluster c have less free than they should."
              command: kafka capacity

  - interval: 1m
    input_series:
      - {series: 'kafka_status_broker_slow{instance="a",cluster_id="c",broker="3"}', values: 0x9 1 0x19 1x30}
    alert_rule_test:
      - {eval_time: 29m, alertname: KafkaBrokerSlow}
      - eval_time: 45m
        alertname: KafkaBrokerSlow
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c, broker: "3"}
            exp_annotations:
              summary: "Broker 3 of cluster c makes writes wait."
              command: kafka top --broker 3

  - interval: 1m
    input_series:
      - {series: 'kafka_status_findings{instance="a",cluster_id="c",kind="blocked_moves"}', values: 0x9 2x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: KafkaReassignmentBlocked}
      - eval_time: 26m
        alertname: KafkaReassignmentBlocked
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c}
            exp_annotations:
              summary: "2 reassignments in cluster c cannot advance."
              command: kafka verify

  - interval: 1m
    input_series:
      - {series: 'kafka_status_heal_needs_person{instance="a",cluster_id="c"}', values: 0x9 1x9 0 1x9}
    alert_rule_test:
      - {eval_time: 12m, alertname: KafkaHealerNeedsPerson}
      - eval_time: 21m
        alertname: KafkaHealerNeedsPerson
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c}
            exp_annotations:
              summary: "kafka heal cannot mend something in cluster c."
              command: kafka heal --dry-run

  - interval: 1m
    input_series:
      - {series: 'kafka_status_heal_last_observed_timestamp_seconds{instance="a",cluster_id="c"}', values: 0+60x20 1200x20}
      - {series: 'kafka_status_heal_last_observed_timestamp_seconds{instance="b",cluster_id="c"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 30m, alertname: KafkaHealerStopped}
      - eval_time: 31m
        alertname: KafkaHealerStopped
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c}
            exp_annotations:
              summary: "No healer has observed cluster c for 11m 0s."
              command: systemctl status kafka-heal.timer kafka-heal.service

  - interval: 1m
    input_series:
      - {series: 'kafka_status_heal_needs_person{instance="a",cluster_id="c"}', values: 0x60}
      - {series: 'kafka_status_heal_last_observed_timestamp_seconds{instance="b",cluster_id="c"}', values: 0+60x19 stale}
    alert_rule_test:
      - {eval_time: 25m, alertname: KafkaHealerMissing}
      - eval_time: 31m
        alertname: KafkaHealerMissing
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c}
            exp_annotations:
              summary: "The policy of cluster c allows healing, and no host reports a healer."
              command: sudo systemctl enable --now kafka-heal.timer
