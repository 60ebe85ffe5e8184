# Prometheus rules. With the Prometheus Operator, this is the spec of a PrometheusRule.
groups:
  - name: nestling
    rules:
      - alert: NestlingClusterDown
        expr: >-
          nestling_cluster_condition{condition=~"Available|AgentAvailable|DNSAvailable"} == 0
          and on (namespace, cluster) nestling_cluster_condition{condition="Running"} == 1
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.namespace }}/{{ $labels.cluster }} is not {{ $labels.condition }}; see nestling describe"}
      - alert: NestlingClusterDegraded
        expr: >-
          nestling_cluster_condition{condition=~"EtcdMembersReady|EtcdSpaceAvailable|InputsAvailable|VersionCurrent|WithinPolicy"} == 0
          and on (namespace, cluster) nestling_cluster_condition{condition="Available"} == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.namespace }}/{{ $labels.cluster }} is not {{ $labels.condition }}; see nestling describe"}
      - alert: NestlingBackupOld
        expr: >-
          time() - nestling_backup_timestamp_seconds > 26 * 3600
          and on (namespace, cluster) nestling_cluster_condition{condition="Running"} == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has had no backup for over a day"}
      # With the default lifetime, a certificate is renewed 30 days ahead.
      - alert: NestlingCertificateExpiring
        expr: nestling_certificate_expiration_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "The certificate in {{ $labels.namespace }}/{{ $labels.secret }} expires within a week"}
      - alert: NestlingTokenExpiring
        expr: nestling_token_expiration_timestamp_seconds - time() < 120
        labels: {severity: warning}
        annotations: {summary: "The token of the {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is not being renewed"}
      - alert: NestlingPodTokensOverdue
        expr: nestling_agent_token_renewal_overdue_seconds > 120
        labels: {severity: critical}
        annotations: {summary: "The pods of {{ $labels.namespace }}/{{ $labels.cluster }} do not get new tokens"}
      - alert: NestlingSyncSlow
        expr: >-
          histogram_quantile(0.9, sum by (namespace, cluster, name, le) (rate(workqueue_queue_duration_seconds_bucket{job="nestling-agents"}[10m]))) > 5
          or workqueue_depth{job="nestling-agents", name="pods"} > 500
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The agent of {{ $labels.namespace }}/{{ $labels.cluster }} is behind with its {{ $labels.name }}"}
      - alert: NestlingStreamsNearLimit
        expr: sum by (namespace, cluster, instance) (nestling_agent_open_streams) > 200
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The agent of {{ $labels.namespace }}/{{ $labels.cluster }} has most of its 256 streams open"}
